package train

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/nn"
	"github.com/reprise-ml/reprise/weights"
)

// ModelFile is the name under which [Fit] leaves the model in its folder.
const ModelFile = "model.safetensors"

// Names that start with reserved, of arrays or of metadata, are this package's own.
const (
	reserved    = "reprise/"
	versionKey  = reserved + "version"
	checksumKey = reserved + "sha256"

	formatVersion = "1"
)

// ErrChecksum is the error for a saved file that has changed since it was written.
var ErrChecksum = errors.New("the contents do not match their checksum")

var errVersion = errors.New("use the release of Reprise that wrote it, or a later one")

// Save writes the variables of a model to a safetensors file, under the names
// that PyTorch would give them, with a checksum. The metadata may be nil, and
// comes back from [weights.ReadMetadata]. State that is carried between batches
// is left out. The file appears whole or not at all.
func Save(path string, model any, metadata map[string]string) error {
	vars, err := nn.Variables(model)
	if err == nil {
		err = checkMetadata(metadata)
	}
	if err == nil {
		err = weights.WriteFile(path, seal(weights.File{Arrays: lasting(vars).State(), Metadata: metadata}))
	}
	return errors.Wrap(err, "train")
}

// Load sets the variables of a model from a safetensors file: one from [Save],
// a checkpoint, or a PyTorch state_dict. A folder stands for its [ModelFile].
//
// After an error the model is as it was. Weights that are missing, extra or of
// the wrong shape are listed in an [*nn.MismatchError].
func Load(path string, model any) error {
	vars, err := nn.Variables(model)
	if err != nil {
		return errors.Wrap(err, "train")
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		path = filepath.Join(path, ModelFile)
	}
	f, err := weights.ReadFile(path)
	if err != nil {
		return errors.Wrap(err, "train")
	}
	if f.Metadata[versionKey] != "" || f.Metadata[checksumKey] != "" {
		err = verify(f)
	}
	if err == nil {
		err = vars.Load(modelPart(f.Arrays))
	}
	return errors.Wrapf(err, "train: %s", path)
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

// seal returns f with a version and a checksum.
func seal(f weights.File) weights.File {
	metadata := map[string]string{}
	maps.Copy(metadata, f.Metadata)
	f.Metadata = metadata
	metadata[versionKey] = formatVersion
	metadata[checksumKey] = checksum(f)
	return f
}

// verify looks at the checksum first, since damage can change the version too.
func verify(f weights.File) error {
	if f.Metadata[checksumKey] != checksum(f) {
		return errors.WithStack(ErrChecksum)
	}
	if version := f.Metadata[versionKey]; version != formatVersion {
		return errors.Wrapf(errVersion, "it has format version %.20q, not %q", version, formatVersion)
	}
	return nil
}

// checksum covers the contents and not their layout, so another library may
// rewrite the file. It must stay the same in every format version.
func checksum(f weights.File) string {
	h := sha256.New()
	for _, key := range slices.Sorted(maps.Keys(f.Metadata)) {
		if value := f.Metadata[key]; key != checksumKey {
			fmt.Fprintf(h, "%d %s %d %s\n", len(key), key, len(value), value)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(f.Arrays)) {
		a := f.Arrays[name]
		fmt.Fprintf(h, "%d %s %v %d\n", len(name), name, a.DType(), []int(a.Shape()))
		h.Write(a.Bytes())
	}
	return hex.EncodeToString(h.Sum(nil))
}
