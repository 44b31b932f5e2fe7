package pretrained

import (
	"context"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/internal/files/atomicfile"
	"github.com/reprise-ml/reprise/pretrained/arch"
	"github.com/reprise-ml/reprise/tokenizer"
)

// Save writes the model to a folder that [Load] and transformers both read: float32
// weights with any adapters merged in, the settings, and the tokenizer or the preprocessor.
// It replaces a model that is there.
func (m *Model) Save(ctx context.Context, dir string) error { return wrap(m.save(ctx, dir)) }

func (m *Model) save(ctx context.Context, dir string) error {
	companions, err := m.companions(ctx)
	if err != nil {
		return err
	}
	if err := m.Network.Save(ctx, dir); err != nil {
		return err
	}
	for name, content := range companions {
		if err := replaceFile(filepath.Join(dir, filepath.FromSlash(name)), content); err != nil {
			return err
		}
	}
	return nil
}

// companions returns the files that go with the network. Those that it should not
// have are nil: one that an earlier model left in the folder would change the results.
func (m *Model) companions(ctx context.Context) (map[string][]byte, error) {
	contents := map[string][]byte{adapterConfig: nil, "modules.json": nil}
	names := slices.Concat(tokenizer.Files(), []string{"generation_config.json", "preprocessor_config.json"})
	if m.Network.Task == arch.Features {
		modules, err := m.modules(ctx)
		if err != nil {
			return nil, err
		}
		names = append(names, "modules.json", "sentence_bert_config.json", "config_sentence_transformers.json")
		for _, module := range modules {
			if path.Clean(module.Path) != "." {
				names = append(names, path.Join(module.Path, "config.json"), path.Join(module.Path, "model.safetensors"))
			}
		}
	}
	for _, name := range names {
		content, err := fs.ReadFile(m.files.FS(ctx), name) // It refuses a name that leads outside.
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		contents[name] = content
	}
	return contents, nil
}

// replaceFile removes the file if the content is nil.
func replaceFile(path string, content []byte) error {
	if content == nil {
		if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	return atomicfile.Write(path, func(w io.Writer) error {
		_, err := w.Write(content)
		return err
	})
}
