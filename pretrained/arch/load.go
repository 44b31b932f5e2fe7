package arch

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/errs/origin"
	"github.com/reprise-ml/reprise/internal/sealed"
	"github.com/reprise-ml/reprise/nn"
)

// architectures are by config.json's "model_type".
var architectures = map[string]Architecture{
	"bert": bert, "distilbert": distilBERT, "roberta": roberta, "xlm-roberta": xlmRoberta,
	"gpt2": gpt2, "llama": llama, "qwen2": qwen2, "vit": vit, "resnet": resNet,
}

// Files finds the files of a model, as a *hub.Repo does. The error for one that
// the model lacks matches fs.ErrNotExist.
type Files interface {
	File(ctx context.Context, name string) (path string, err error)
}

// Options are the settings of [Load].
type Options struct {
	_ sealed.Growable

	// Task picks the head. The default is the one that the model was saved with.
	Task Task
	// NewHead lets the layers of the head start at random if the files have none that fit.
	// Without it, that is an error.
	NewHead bool
	// Labels are the classes of a classifier, in place of the saved ones. If they are
	// the saved ones in another order, the saved order stays.
	Labels []string
	// Seed chooses the weights of a new head.
	Seed uint64
	// Storage says how the matrices are held.
	Storage Storage
	// Architecture builds the network, whatever config.json calls it.
	Architecture Architecture
}

// Load builds the network that config.json describes, and reads its weights straight
// into place. Weights that it has no use for, such as another head's, are left unread.
// If the files include a LoRA adapter of peft, that is merged in.
func Load(ctx context.Context, files Files, options Options) (*Network, error) {
	n, err := load(ctx, files, options)
	return n, here.Wrap(origin.Drop(err))
}

func load(ctx context.Context, files Files, options Options) (*Network, error) {
	if options.Storage > Int8 {
		return nil, errors.Errorf("%d is not a Storage", options.Storage)
	}
	path, err := files.File(ctx, "config.json")
	if err != nil {
		return nil, err
	}
	c, err := ReadConfig(path)
	if err != nil {
		return nil, err
	}
	l := &loader{storage: options.Storage, stored: map[*graph.Variable]*tensor{}}
	defer l.close()
	defer l.adapter.close()
	if err := l.adapter.open(ctx, files); err != nil {
		return nil, err
	}
	l.adapter.resize(c)
	build, task := options.architecture(c), cmp.Or(options.Task, l.adapter.task, savedTask(c))
	c.Without("quantization_config", "pruned_heads", "transformers_weights")
	Only(c, "add_cross_attention", false)
	n := &Network{Layers: map[string]nn.Layer{}, Task: task, Config: c, padding: c.Token("pad_token_id", NoToken)}
	if task == Classify || task == ClassifyTokens {
		n.Labels = labelsOf(c, options.Labels)
		if !slices.Contains([]string{"", "single_label_classification", "multi_label_classification", "regression"}, Get(c, "problem_type", "")) {
			c.Refuse("problem_type", "it is not supported")
		}
	} else if len(options.Labels) > 0 {
		return nil, errors.Errorf("Labels are for a classifier, and the task is %v", task)
	}
	if c.Err() != nil { // before the weights are fetched
		return nil, c.Err()
	}
	if l.network = n; options.NewHead {
		l.rng = nn.NewRand(options.Seed)
	}
	if err := l.open(ctx, files); err != nil {
		return nil, err
	}
	if n.Design = build(Source{Config: c, Task: task, Classes: len(n.Labels), loader: l}); c.Err() != nil {
		return nil, c.Err()
	}
	if n.Head == nil && task != Features {
		return nil, errors.Errorf("a %s model has no head for %v", Get(c, "model_type", n.Class), task)
	}
	if task == LanguageModeling {
		if n.Task = FillMask; n.Causal {
			n.Task = PredictNext
		}
	}
	if err := l.adapter.checkUsed(n.Task, l.prefix); err != nil {
		return nil, err
	}
	if _, err := nn.Variables(n); err != nil { // It names the layers, and marks the buffers.
		return nil, err
	}
	if err := readAll(ctx, l.reads); err != nil {
		return nil, err
	}
	c.describe(n)
	return n, nil
}

func (o Options) architecture(c *Config) Architecture {
	if o.Architecture != nil {
		return o.Architecture
	}
	build := architectures[Get(c, "model_type", "")]
	if build == nil {
		c.Refuse("model_type", "the supported ones are "+strings.Join(slices.Sorted(maps.Keys(architectures)), ", "))
	}
	c.Without("auto_map") // The model's own Python decides its numbers.
	return build
}

// labelsOf returns the classes, and writes new ones into the settings.
func labelsOf(c *Config, wanted []string) []string {
	const maxClasses = 1 << 20
	names := Get[map[int]string](c, "id2label", nil)
	count := len(names)
	if count == 0 {
		count = min(c.Size("num_labels", 2), maxClasses)
	}
	labels := make([]string, count)
	for i := range labels {
		name, ok := names[i]
		if !ok {
			name = "LABEL_" + strconv.Itoa(i)
		}
		if !ok && len(names) > 0 {
			c.Refuse("id2label", "it lacks the class "+strconv.Itoa(i))
		}
		labels[i] = name
	}
	if len(wanted) > 0 {
		if !slices.Equal(slices.Sorted(slices.Values(labels)), slices.Sorted(slices.Values(wanted))) {
			labels = slices.Clone(wanted)
		}
		c.relabel(labels)
	}
	taken := map[string]bool{}
	for i := range labels {
		for taken[labels[i]] {
			labels[i] += "_" + strconv.Itoa(i)
		}
		taken[labels[i]] = true
	}
	return labels
}
