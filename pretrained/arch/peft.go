package arch

import (
	"cmp"
	"context"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
)

// A peftAdapter is a LoRA adapter as peft saves it. It is merged into the weights as they are
// read. The zero value changes nothing.
type peftAdapter struct {
	checkpoint // by the names in the model
	peftSettings
	used map[*tensor]bool
}

// open leaves what it has opened for close, also after an error.
func (a *peftAdapter) open(ctx context.Context, files Files) error {
	path, err := files.File(ctx, "adapter_config.json")
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	c, err := ReadConfig(path)
	if err != nil {
		return err
	}
	if a.peftSettings = readPeftSettings(c); c.Err() != nil {
		return c.Err()
	}
	if path, err = files.File(ctx, "adapter_model.safetensors"); errors.Is(err, fs.ErrNotExist) {
		return errors.Wrap(err, "the adapter has to be safetensors, since a pickle such as adapter_model.bin is never run")
	} else if err != nil {
		return err
	}
	if err := a.openAll(path); err != nil {
		return err
	}
	saved := a.tensors
	a.tensors, a.used = map[string]*tensor{}, map[*tensor]bool{}
	for name, t := range saved {
		// A head's bias may be there twice more, under the names of its wrapper.
		if !strings.Contains(name, ".original_module.") && !strings.Contains(name, ".modules_to_save.") {
			a.tensors[strings.Replace(strings.TrimPrefix(name, "base_model.model."), ".base_layer.", ".", 1)] = t
		}
	}
	return nil
}

// resize gives the settings the sizes of a new head or a grown vocabulary, which peft does not note.
func (a *peftAdapter) resize(c *Config) {
	for name, t := range a.tensors {
		switch layer := strings.TrimSuffix(name, ".weight"); {
		case layer == name || len(t.shape) != 2:
		case slices.Contains([]string{"embed_tokens", "wte", "word_embeddings"}, layer[strings.LastIndex(layer, ".")+1:]):
			set(c, "vocab_size", t.shape[0])
		case slices.Contains([]string{"classifier", "classifier.out_proj", "classifier.1", "score"}, layer):
			if len(labelsOf(c, nil)) != t.shape[0] {
				c.relabel(nil)
				set(c, "num_labels", t.shape[0])
			}
		}
	}
}

// vitNames are those that ViT's layers have inside transformers 5, and so in adapters, but not in a model's files.
var vitNames = strings.NewReplacer(
	"encoder.layer.", "layers.", "attention.attention.query", "attention.q_proj", "attention.attention.key", "attention.k_proj",
	"attention.attention.value", "attention.v_proj", "attention.output.dense", "attention.o_proj", "intermediate.dense", "mlp.fc1", "output.dense", "mlp.fc2",
)

// take returns a tensor, with its name, whether or not that has the base model's prefix.
func (a *peftAdapter) take(s Source, name string) (*tensor, string) {
	if len(a.tensors) == 0 {
		return nil, ""
	}
	t, name := s.among(a.tensors, name, vitNames)
	a.used[t] = true
	return t, name
}

// adapted returns the weight of that name as the adapter leaves it. In the base model's files it is t, or nil.
func (a *peftAdapter) adapted(s Source, name string, t *tensor, flipped bool) (*tensor, error) {
	if own, _ := a.take(s, name); own != nil {
		if !strings.Contains(own.name, ".base_layer.") { // It is a copy, and what was tied to the weight keeps the old one.
			own.before = t
		}
		t = own
	}
	layer, isWeight := strings.CutSuffix(name, ".weight")
	if t == nil || !isWeight {
		return t, nil
	}
	downName, upName := ".lora_A.weight", ".lora_B.weight"
	if down, _ := a.take(s, layer+".lora_embedding_A"); down != nil {
		downName, upName, flipped = ".lora_embedding_A", ".lora_embedding_B", true
	}
	down, fullName := a.take(s, layer+downName)
	if down == nil {
		return t, nil
	}
	up, _ := a.take(s, layer+upName)
	if up == nil {
		return nil, errors.Errorf("the adapter has %q, and nothing that ends in %s to go with it", down.name, upName)
	}
	change, err := newLowRank(t, down, up, flipped, func(rank int) float64 { return a.scale(strings.TrimSuffix(fullName, downName), rank) })
	merged := &tensor{file: t.file, name: t.name, dtype: array.Float32, shape: t.shape, change: change, before: t}
	if err != nil || !a.dora {
		return merged, err
	}
	magnitudes, _ := a.take(s, layer+".lora_magnitude_vector")
	if magnitudes == nil {
		return nil, errors.Errorf("the adapter has use_dora set, and no lora_magnitude_vector to go with %q", down.name)
	}
	return merged, change.rescale(merged, magnitudes)
}

// checkUsed refuses a tensor that found no place in the network, unless it is of a head that was not asked for.
func (a *peftAdapter) checkUsed(task Task, basePrefix string) error {
	own := cmp.Or(a.task, task)
	for _, name := range slices.Sorted(maps.Keys(a.tensors)) {
		ofOtherHead := strings.Contains(name, "pooler.") || own != task && own != Features && !strings.HasPrefix(name, basePrefix)
		if t := a.tensors[name]; !a.used[t] && !ofOtherHead {
			return errors.Errorf("the adapter's %q has no place in the model: is it for this base model?", t.name)
		}
	}
	return nil
}
