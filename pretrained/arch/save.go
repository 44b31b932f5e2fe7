package arch

import (
	"context"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/errs/origin"
	"github.com/reprise-ml/reprise/internal/files/atomicfile"
	"github.com/reprise-ml/reprise/nn"
	"github.com/reprise-ml/reprise/nodes"
	"github.com/reprise-ml/reprise/weights"
)

// Save writes config.json and model.safetensors to a folder, as transformers does.
// The weights are float32, with any adapters merged in; the network stays as it is.
func (n *Network) Save(ctx context.Context, dir string) error {
	return here.Wrap(origin.Drop(n.save(ctx, dir)))
}

func (n *Network) save(ctx context.Context, dir string) error {
	arrays, err := n.export(ctx)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	file := weights.File{Arrays: arrays, Metadata: map[string]string{"format": "pt"}}
	if err := weights.WriteFile(filepath.Join(dir, "model.safetensors"), file); err != nil {
		return err
	}
	return atomicfile.Write(filepath.Join(dir, "config.json"), func(w io.Writer) error {
		e := json.NewEncoder(w)
		e.SetIndent("", "  ")
		return e.Encode(n.Config)
	})
}

// export returns the weights under the names and in the layouts of the files.
func (n *Network) export(ctx context.Context) (array.Map, error) {
	vars, err := nn.Variables(n)
	if err != nil {
		return nil, err
	}
	derived := map[*graph.Variable]bool{} // what is saved as a part of another
	for _, v := range vars {
		derived[v.Variable.Scales()] = true
	}
	for _, layer := range n.Layers {
		if l, ok := layer.(*linear); ok && l.Adapter != nil {
			derived[l.Adapter.Down.Weight], derived[l.Adapter.Up.Weight] = true, true
		}
	}
	arrays := array.Map{}
	for _, v := range vars {
		for _, name := range v.Names() {
			l, _ := n.Layers[strings.TrimSuffix(name, ".weight")].(*linear)
			if derived[v.Variable] || l != nil && l.tied {
				continue
			}
			if arrays[name], err = exported(ctx, v.Variable, l); err != nil {
				return nil, errors.Wrapf(err, "the weight %q", name)
			}
		}
	}
	return arrays, nil
}

// exported returns the value of v, which is the weight of l unless that is nil.
func exported(ctx context.Context, v *graph.Variable, l *linear) (*array.Array, error) {
	g := graph.New()
	value := g.Read(v)
	if l != nil && l.Adapter != nil {
		value = nodes.Add(value, l.Adapter.change(g))
	}
	if l != nil && l.flipped {
		value = nodes.Transpose(value)
	}
	program, err := reprise.Compile([]*graph.Node{value}, reprise.Options{})
	if err != nil {
		return nil, err
	}
	values, err := program.Run(ctx, nil)
	if err != nil {
		return nil, err
	}
	return values[0], nil
}

// describe makes the settings say what Save writes.
func (c *Config) describe(n *Network) {
	set(c, "architectures", []string{n.Class})
	set(c, "dtype", "float32")
	delete(c.values, "torch_dtype") // its name before transformers 5
	if l, ok := n.Head.(*linear); ok && n.Task == PredictNext && !l.tied {
		set(c, "tie_word_embeddings", false)
	}
}

func (c *Config) relabel(labels []string) {
	names, ids := map[int]string{}, map[string]int{}
	for i, label := range labels {
		names[i], ids[label] = label, i
	}
	set(c, "id2label", names)
	set(c, "label2id", ids)
	for _, stale := range []string{"num_labels", "_num_labels", "problem_type", "sbert_ce_default_activation_function", "sentence_transformers"} {
		delete(c.values, stale)
	}
}

func set[T bool | int | string | []string | map[int]string | map[string]int](c *Config, key string, value T) {
	c.values[key], _ = json.Marshal(value) // These types cannot fail.
}
