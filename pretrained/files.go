package pretrained

import (
	"context"
	"io/fs"
	"slices"
	"strings"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/hub"
	"github.com/reprise-ml/reprise/internal/errs/origin"
	"github.com/reprise-ml/reprise/internal/files/finder"
	"github.com/reprise-ml/reprise/pretrained/arch"
	"github.com/reprise-ml/reprise/tokenizer"
)

const adapterConfig = "adapter_config.json"

// modelFiles are a model's own files or, for an adapter of peft, its files laid over those of its base model.
type modelFiles struct {
	own, base    *hub.Repo // base is nil unless the model is an adapter
	ownTokenizer bool      // no part of the tokenizer comes from the base
}

func (f *modelFiles) openBase(ctx context.Context, options hub.Options) error {
	path, err := f.own.File(ctx, adapterConfig)
	if err != nil {
		return unlessAbsent(err)
	}
	c, err := arch.ReadConfig(path)
	if err != nil {
		return err
	}
	const key = "base_model_name_or_path"
	name := arch.Get(c, key, "")
	if options.Revision = arch.Get(c, "revision", ""); name == "" {
		c.Refuse(key, "want the folder or the hub name of the base model")
	}
	if c.Err() != nil {
		return c.Err()
	}
	if f.base, err = hub.Open(ctx, name, options); err != nil {
		return errors.Wrapf(origin.Drop(err), "the %s in %s", key, adapterConfig)
	}
	if _, err := f.base.File(ctx, adapterConfig); err == nil {
		c.Refuse(key, "that is an adapter too")
		return c.Err()
	} else if unlessAbsent(err) != nil {
		return err
	}
	for _, vocabulary := range []string{"tokenizer.json", "vocab.txt", "vocab.json"} {
		_, err := f.own.File(ctx, vocabulary)
		if f.ownTokenizer = err == nil; !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

func unlessAbsent(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// File is like [hub.Repo.File].
func (f *modelFiles) File(ctx context.Context, name string) (string, error) {
	switch isWeights := strings.Contains(name, ".safetensors") && !strings.Contains(name, "/"); {
	case f.base == nil, strings.HasPrefix(name, "adapter_"), f.ownTokenizer && slices.Contains(tokenizer.Files(), name):
		return f.own.File(ctx, name)
	case isWeights: // Any beside the adapter may have it merged in already.
		return f.base.File(ctx, name)
	}
	if path, err := f.own.File(ctx, name); !errors.Is(err, fs.ErrNotExist) {
		return path, err
	}
	return f.base.File(ctx, name)
}

// FS is like [hub.Repo.FS].
func (f *modelFiles) FS(ctx context.Context) fs.FS {
	return finder.FS(func(name string) (string, error) { return f.File(ctx, name) })
}
