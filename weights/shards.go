package weights

import (
	"encoding/json"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pkg/errors"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/reprise-ml/reprise/array"
)

func (encodingOf reader) readFile(path string) (File, error) {
	if !strings.HasSuffix(path, ".index.json") {
		return withOpen(path, encodingOf.read)
	}
	shardOf, err := withOpen(path, readIndex)
	if err != nil {
		return File{}, err
	}
	whole := File{Arrays: array.Map{}, Metadata: map[string]string{}}
	for _, shard := range slices.Compact(slices.Sorted(maps.Values(shardOf))) {
		part, err := withOpen(filepath.Join(filepath.Dir(path), shard), encodingOf.read)
		if err != nil {
			return File{}, err
		}
		maps.DeleteFunc(part.Arrays, func(name string, _ *array.Array) bool { return shardOf[name] != "" && shardOf[name] != shard })
		maps.Copy(whole.Arrays, part.Arrays)
		maps.Copy(whole.Metadata, part.Metadata)
	}
	for _, name := range slices.Sorted(maps.Keys(shardOf)) {
		if whole.Arrays[name] == nil {
			return File{}, here.Errorf("%s puts the array %.80q in %.80q, which lacks it", path, name, shardOf[name])
		}
	}
	return whole, nil
}

// readIndex returns the shard of each array.
func readIndex(r io.Reader, _ int64) (map[string]string, error) {
	var index struct {
		Shards map[string]string `json:"weight_map"`
	}
	text := transform.NewReader(io.LimitReader(r, maxHeaderBytes), unicode.BOMOverride(transform.Nop))
	if err := json.NewDecoder(text).Decode(&index); err != nil {
		return nil, errors.Wrap(err, "not an index of shards")
	}
	if len(index.Shards) == 0 {
		return nil, errors.New(`the index has no "weight_map"`)
	}
	for _, shard := range index.Shards {
		if !filepath.IsLocal(shard) {
			return nil, errors.Errorf("the shard %.80q is outside the index's folder", shard)
		}
	}
	return index.Shards, nil
}
