package train

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/internal/errs/origin"
	"github.com/reprise-ml/reprise/internal/files/format"
	"github.com/reprise-ml/reprise/weights"
)

// Names that start with reserved, of arrays or of metadata, are this package's own.
const (
	reserved    = "reprise/"
	versionKey  = reserved + "version"
	checksumKey = reserved + "sha256"

	formatVersion = 2
)

// ErrChecksum is the error for a saved file that has changed since it was written.
var ErrChecksum = errors.New("the contents do not match their checksum")

// seal returns f with its version and a checksum.
func seal(f weights.File) weights.File {
	metadata := map[string]string{}
	maps.Copy(metadata, f.Metadata)
	f.Metadata = metadata
	metadata[versionKey] = strconv.Itoa(leastVersion(f))
	metadata[checksumKey] = checksum(f)
	return f
}

// leastVersion returns the first version that can hold f, so that earlier releases open all that they can.
// Version 2 adds the storage types, and checkpoints of runs that froze or unfroze a variable.
func leastVersion(f weights.File) int {
	for _, a := range f.Arrays {
		if a.DType().IsStorage() {
			return 2
		}
	}
	var s struct {
		Trainable map[string]bool `json:"trainable"`
	}
	if json.Unmarshal([]byte(f.Metadata[stateKey]), &s) == nil && len(s.Trainable) > 0 {
		return 2
	}
	return 1
}

func isSealed(f weights.File) bool {
	return f.Metadata[versionKey] != "" || f.Metadata[checksumKey] != ""
}

// readSaved reads a safetensors file, and checks its seal if it has one.
func readSaved(path string) (weights.File, error) {
	f, err := weights.ReadFileNarrow(path)
	if err != nil {
		// A later release may have element types that this one lacks.
		metadata, _ := weights.ReadMetadata(path)
		return f, cmp.Or(errors.Wrap(refuseNewer(metadata), path), origin.Drop(err))
	}
	if isSealed(f) {
		err = verify(f)
	}
	return f, errors.Wrap(err, path)
}

func verify(f weights.File) error {
	found, want := f.Metadata, seal(f).Metadata
	switch {
	case found[checksumKey] != want[checksumKey]:
		return cmp.Or(refuseNewer(found), errors.WithStack(ErrChecksum))
	case found[versionKey] != want[versionKey]: // all else is sound, so this is damage and not a later release
		return errors.WithStack(ErrChecksum)
	}
	return nil
}

// refuseNewer returns an error if the metadata is that of a later release.
func refuseNewer(metadata map[string]string) error {
	if version, err := strconv.Atoi(metadata[versionKey]); err == nil && version > formatVersion {
		return format.CheckVersion(version, formatVersion)
	}
	return nil
}

// checksum covers the contents and not their layout, so another library may
// rewrite the file. Saved files hold it, so its text must never change: a line
// such as "3 key 5 value" for each entry of the metadata, then one such as
// "4 bias float32 [2 3]" and the little-endian elements for each array.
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
