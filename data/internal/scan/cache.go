package scan

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/gob"
	"os"
	"path/filepath"

	"github.com/reprise-ml/reprise/data/internal/digest"
	"github.com/reprise-ml/reprise/internal/files/datafile"
)

// cacheVersion changes whenever an indexing pass would give another result.
const cacheVersion = 5

// indexCache is the path of a cached index, or "" for none. The name covers the
// file's version and the options. Should a file change without a trace in its
// size or time, the checksums of its chunks still catch it.
type indexCache string

func newIndexCache(file *datafile.File, options *Options) indexCache {
	path, stamp := file.Identity()
	if options.CacheFolder == "" || stamp == (datafile.Stamp{}) {
		return ""
	}
	key := digest.Of("%d %q %d %d %t %s", cacheVersion, path, stamp.Size, stamp.Modified.UnixNano(), options.FirstRules, options.CacheKey)
	return indexCache(filepath.Join(options.CacheFolder, key+".index"))
}

// read returns the cached index and fills in format. It returns nil if there is
// none or it is damaged.
func (c indexCache) read(format Format) *Index {
	if c == "" {
		return nil
	}
	content, err := os.ReadFile(string(c))
	if err != nil || len(content) < sha256.Size {
		return nil
	}
	sum, content := [sha256.Size]byte(content), content[sha256.Size:]
	var t Index
	if d := gob.NewDecoder(bytes.NewReader(content)); sum != sha256.Sum256(content) || d.Decode(&t) != nil || d.Decode(format) != nil {
		return nil
	}
	return &t
}

// write caches the index. A failure costs only time, so it becomes a note.
func (c indexCache) write(t *Index, format Format) {
	if c == "" {
		return
	}
	var content bytes.Buffer
	e := gob.NewEncoder(&content)
	err := cmp.Or(e.Encode(t), e.Encode(format), os.MkdirAll(filepath.Dir(string(c)), 0o777))
	if err == nil {
		// No rename is needed: the checksum exposes a half-written file.
		sum := sha256.Sum256(content.Bytes())
		err = os.WriteFile(string(c), append(sum[:], content.Bytes()...), 0o666)
	}
	if err != nil {
		t.Notes = append(t.Notes, "the index could not be cached: "+err.Error())
	}
}
