package pretrained

import (
	"context"
	"encoding/json"
	"io/fs"
	"math"
	"path"
	"slices"
	"strings"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/internal/files/jsonfile"
	"github.com/reprise-ml/reprise/pretrained/arch"
	"github.com/reprise-ml/reprise/weights"
)

// sentenceSteps are what sentence-transformers does before and after the network.
type sentenceSteps struct {
	prompt      string
	poolsPrompt bool
	lowerCase   bool
	maxLength   int
	poolings    []pooling
	after       []func(vector []float32) ([]float32, error)
}

func (s *sentenceSteps) apply(states *array.Array) (vector []float32, err error) {
	vector = make([]float32, 0, len(s.poolings)*states.Shape()[1])
	for _, p := range s.poolings {
		vector = p.appendPooled(vector, states)
	}
	for _, step := range s.after {
		if vector, err = step(vector); err != nil {
			return nil, err
		}
	}
	return vector, nil
}

// A module is an entry of modules.json.
type module struct{ Path, Type string }

// modules returns nil if the model is not one of sentence-transformers.
func (m *Model) modules(ctx context.Context) (modules []module, err error) {
	file, err := m.files.File(ctx, "modules.json")
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return modules, jsonfile.Read(file, &modules)
}

func (m *Model) readSentenceSteps(ctx context.Context) (*sentenceSteps, error) {
	s := &sentenceSteps{poolsPrompt: true, maxLength: m.MaxLength()}
	modules, err := m.modules(ctx)
	if err != nil {
		return nil, err
	}
	for i, module := range modules {
		switch kind := lastPart(module.Type); {
		case i == 0 && kind == "Transformer" && module.Path == "":
			err = m.configure(ctx, "sentence_bert_config.json", func(c *arch.Config) { s.readTransformer(c, m.Network.MaxLength) })
		case i == 1 && kind == "Pooling":
			if err = m.configure(ctx, path.Join(module.Path, "config.json"), s.readPooling); err == nil && s.poolings == nil {
				err = errors.Errorf("modules.json names the folder %q, which has no config.json", module.Path)
			}
		case i > 1 && kind == "Dense":
			err = s.readDense(ctx, m, module.Path)
		case i > 1 && kind == "Normalize":
			s.after, err = append(s.after, normalize), m.configure(ctx, path.Join(module.Path, "config.json"), onlyEmbedding)
		default:
			err = errors.Errorf("modules.json: %s is not supported as module %d: want a Transformer, a Pooling, and then any of Dense and Normalize", module.Type, i)
		}
		if err != nil {
			return nil, err
		}
	}
	if s.poolings == nil {
		s.poolings = []pooling{meanPooling}
	}
	if modules == nil {
		return s, nil
	}
	return s, m.configure(ctx, "config_sentence_transformers.json", s.readWhole)
}

// lastPart returns the name of a Python class without its module, which differs between releases.
func lastPart(class string) string { return class[strings.LastIndex(class, ".")+1:] }

// configure hands a JSON file to read, if the model has it, and returns any fault.
func (m *Model) configure(ctx context.Context, name string, read func(*arch.Config)) error {
	c, err := m.config(ctx, name)
	if c == nil {
		return err
	}
	read(c)
	return c.Err()
}

func (s *sentenceSteps) readTransformer(c *arch.Config, limit int) {
	s.maxLength, s.lowerCase = min(c.Size("max_seq_length", s.maxLength), limit), arch.Get(c, "do_lower_case", false)
	arch.Only(c, "transformer_task", "feature-extraction")
	arch.Only(c, "module_output_name", "token_embeddings")
	inputs := c.Section("modality_config")
	inputs.Without("message") // It sends each text through the chat template.
	arch.Only(inputs.Section("text"), "method_output_name", "last_hidden_state")
	c.Without("model_args", "config_args", "tokenizer_args", "model_kwargs", "config_kwargs", "processor_kwargs", "processing_kwargs")
}

func (s *sentenceSteps) readPooling(c *arch.Config) {
	s.poolsPrompt = arch.Get(c, "include_prompt", true)
	names := oneOrMany[string](c, "pooling_mode")
	for _, p := range poolings {
		if !c.Has("pooling_mode") && arch.Get(c, p.flag, false) {
			names = append(names, p.name)
		}
	}
	if len(names) == 0 {
		names = []string{meanPooling.name}
	}
	for _, name := range names {
		i := slices.IndexFunc(poolings, func(p pooling) bool { return p.name == name })
		if i < 0 {
			c.Refuse("pooling_mode", "it is not supported")
			return
		}
		s.poolings = append(s.poolings, poolings[i])
	}
}

// oneOrMany reads a list, which may be written as its only item.
func oneOrMany[T any](c *arch.Config, key string) []T {
	var one T
	if json.Unmarshal(arch.Get[json.RawMessage](c, key, nil), &one) == nil {
		return []T{one}
	}
	return arch.Get[[]T](c, key, nil)
}

func (s *sentenceSteps) readWhole(c *arch.Config) {
	if name := arch.Get(c, "default_prompt_name", ""); name != "" {
		prompts := c.Section("prompts")
		if !prompts.Has(name) {
			c.Refuse("default_prompt_name", "it is not among the prompts")
		}
		s.prompt = arch.Get(prompts, name, "")
	}
	if c.Has("truncate_dim") {
		length := c.Size("truncate_dim", 0)
		s.after = append(s.after, func(vector []float32) ([]float32, error) { return vector[:min(length, len(vector))], nil })
	}
}

// onlyEmbedding refuses a module that works on anything but the pooled vector.
func onlyEmbedding(c *arch.Config) {
	arch.Only(c, "module_input_name", "sentence_embedding")
	arch.Only(c, "module_output_name", "sentence_embedding")
}

var denseActivations = map[string]func(float64) float64{
	"Identity": func(x float64) float64 { return x }, "Tanh": math.Tanh, "ReLU": func(x float64) float64 { return max(x, 0) },
}

func (s *sentenceSteps) readDense(ctx context.Context, m *Model, folder string) error {
	activation := math.Tanh
	err := m.configure(ctx, path.Join(folder, "config.json"), func(c *arch.Config) {
		if activation = denseActivations[lastPart(arch.Get(c, "activation_function", "Tanh"))]; activation == nil {
			c.Refuse("activation_function", "the supported ones are Identity, ReLU and Tanh")
		}
		onlyEmbedding(c)
		arch.Only(c, "use_residual", false)
	})
	if err != nil {
		return err
	}
	name, err := m.files.File(ctx, path.Join(folder, "model.safetensors"))
	if err != nil {
		return err
	}
	file, err := weights.ReadFile(name)
	if err != nil {
		return err
	}
	weight, bias := file.Arrays["linear.weight"], file.Arrays["linear.bias"]
	if weight == nil || weight.Rank() != 2 || weight.DType() != array.Float32 || bias != nil && bias.Size() != weight.Shape()[0] {
		return errors.Errorf("%s does not hold the weights of a linear layer", name)
	}
	s.after = append(s.after, func(vector []float32) ([]float32, error) {
		if len(vector) != weight.Shape()[1] {
			return nil, errors.Errorf("the module %s takes %d features, and gets %d", folder, weight.Shape()[1], len(vector))
		}
		result := make([]float32, weight.Shape()[0])
		for i := range result {
			total := dot(vector, array.Data[float32](weight)[i*len(vector):])
			if bias != nil {
				total += bias.Float(i)
			}
			result[i] = float32(activation(total))
		}
		return result, nil
	})
	return nil
}

func dot(a, b []float32) (total float64) {
	for i, v := range a {
		total += float64(v) * float64(b[i])
	}
	return total
}

func normalize(vector []float32) ([]float32, error) {
	length := max(math.Sqrt(dot(vector, vector)), 1e-12)
	for i, v := range vector {
		vector[i] = float32(float64(v) / length)
	}
	return vector, nil
}
