package arch

import (
	"context"
	"io/fs"
	"maps"
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/internal/errs/origin"
	"github.com/reprise-ml/reprise/weights"
)

// A checkpoint is the open weight files of a model.
type checkpoint struct {
	files   []*weights.Reader
	tensors map[string]*tensor
}

// A tensor is an array in a file.
type tensor struct {
	file  *weights.Reader
	name  string
	dtype array.DType
	shape array.Shape

	change *lowRank // of an adapter, or nil; with one, reading gives only float32
	before *tensor  // what an adapter has changed or replaced, or nil
}

func (t *tensor) readAt(dst *array.Array, first int) error {
	err := t.file.ReadAt(dst, t.name, first)
	if err == nil && t.change != nil {
		t.change.apply(array.Data[float32](dst), first)
	}
	return origin.Drop(err)
}

// open leaves what it has opened for close, also after an error.
func (c *checkpoint) open(ctx context.Context, files Files) error {
	paths, err := weightFiles(ctx, files)
	if err != nil {
		return err
	}
	return c.openAll(paths...)
}

func (c *checkpoint) openAll(paths ...string) error {
	c.tensors = map[string]*tensor{}
	for _, path := range paths {
		file, err := weights.Open(path)
		if err != nil {
			return origin.Drop(err)
		}
		c.files = append(c.files, file)
		for _, name := range file.Names() {
			if c.tensors[name] != nil {
				return errors.Errorf("two shards hold the weight %q", name)
			}
			dtype, shape := file.Type(name)
			c.tensors[name] = &tensor{file: file, name: name, dtype: dtype, shape: shape}
		}
	}
	return nil
}

func (c *checkpoint) close() {
	for _, file := range c.files {
		_ = file.Close() // It was only read.
	}
}

// weightFiles returns the path of the one file, or those of the shards.
func weightFiles(ctx context.Context, files Files) ([]string, error) {
	path, err := files.File(ctx, "model.safetensors")
	if !errors.Is(err, fs.ErrNotExist) {
		return []string{path}, err
	}
	path, noIndex := files.File(ctx, "model.safetensors.index.json")
	if errors.Is(noIndex, fs.ErrNotExist) {
		return nil, errors.Wrap(err, "the weights have to be safetensors, since a pickle such as pytorch_model.bin is never run; save_pretrained of transformers converts one")
	} else if noIndex != nil {
		return nil, noIndex
	}
	index, err := ReadConfig(path)
	if err != nil {
		return nil, origin.Drop(err)
	}
	shards := slices.Compact(slices.Sorted(maps.Values(Get[map[string]string](index, "weight_map", nil))))
	if len(shards) == 0 {
		index.Refuse("weight_map", "want the file of each weight")
		return nil, index.Err()
	}
	for i, shard := range shards {
		if shards[i], err = files.File(ctx, shard); err != nil {
			return nil, err
		}
	}
	return shards, nil
}
