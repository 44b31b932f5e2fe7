package train

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/internal/errs/origin"
	"github.com/reprise-ml/reprise/internal/sealed"
	"github.com/reprise-ml/reprise/nn"
	"github.com/reprise-ml/reprise/weights"
)

// ModelFile is the name under which [Fit] leaves the model in its folder.
const ModelFile = "model.safetensors"

// SaveOptions adjust [Save].
type SaveOptions struct {
	_ sealed.Growable

	// Metadata is saved with the weights, and comes back from [LoadMetadata].
	Metadata map[string]string
}

// Save writes the variables of a model to a safetensors file, under the names
// that PyTorch would give them, with a checksum. A folder that exists stands
// for its [ModelFile]. State that is carried between batches is left out. The
// file appears whole or not at all.
func Save(path string, model any, options SaveOptions) error {
	vars, err := nn.Variables(model)
	if err == nil {
		err = checkMetadata(options.Metadata)
	}
	if err == nil {
		err = weights.WriteFile(modelPath(path), seal(weights.File{Arrays: lasting(vars).Values(), Metadata: options.Metadata}))
	}
	return errors.Wrap(origin.Drop(err), "train")
}

// Load sets the variables of a model from a safetensors file: one from [Save],
// a checkpoint, or a PyTorch state_dict. A folder stands for its [ModelFile].
//
// After an error the model is as it was. Weights that are missing, extra or of
// the wrong shape are listed in an [*nn.MismatchError]. The error for a file
// in the format of a later release matches errors.ErrUnsupported.
func Load(path string, model any) error {
	vars, err := nn.Variables(model)
	if err != nil {
		return errors.Wrap(origin.Drop(err), "train")
	}
	path = modelPath(path)
	f, err := readSaved(path)
	if err != nil {
		return errors.Wrap(err, "train")
	}
	return errors.Wrapf(origin.Drop(vars.Load(modelPart(f.Arrays))), "train: %s", path)
}

// LoadMetadata returns the metadata that was saved with a model, such as what
// is needed to build it. It takes the same paths as [Load], and reads no weights.
func LoadMetadata(path string) (map[string]string, error) {
	path = modelPath(path)
	metadata, err := weights.ReadMetadata(path)
	if err = origin.Drop(err); err == nil {
		err = errors.Wrap(refuseNewer(metadata), path)
	}
	if err != nil {
		return nil, errors.Wrap(err, "train")
	}
	maps.DeleteFunc(metadata, func(key, _ string) bool { return strings.HasPrefix(key, reserved) })
	return metadata, nil
}

// modelPath returns the model's file in path if that is a folder, and otherwise path.
func modelPath(path string) string {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return filepath.Join(path, ModelFile)
	}
	return path
}

func modelPart(arrays array.Map) array.Map {
	part := maps.Clone(arrays)
	maps.DeleteFunc(part, func(name string, _ *array.Array) bool { return strings.HasPrefix(name, reserved) })
	return part
}

func checkMetadata(metadata map[string]string) error {
	for key, value := range metadata {
		switch {
		case strings.HasPrefix(key, reserved):
			return errors.Errorf("the metadata key %q starts with %q, which is reserved", key, reserved)
		case !utf8.ValidString(key) || !utf8.ValidString(value):
			return errors.Errorf("metadata %.80q is not UTF-8; encode it, as base64 for instance", key)
		}
	}
	return nil
}
