package weights

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"io"
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/internal/files/npy"
)

// A safetensors file is the length of a header, the header in JSON, and the
// elements of the arrays, end to end.
const (
	lengthBytes    = 8
	maxHeaderBytes = 100_000_000 // as in the reference implementation
	metadataKey    = "__metadata__"

	// maxEntryBytes bounds the description of one array, and so its rank.
	maxEntryBytes = 1 << 12
)

type header struct {
	entries  []entry // in the order of their elements
	metadata map[string]string
	rest     int64 // the bytes of the file that follow
}

type entry struct {
	name    string
	DType   string  `json:"dtype"`
	Shape   []int   `json:"shape"`
	Offsets []int64 `json:"data_offsets"`
}

func malformed(format string, args ...any) error { return errors.Wrapf(ErrFormat, format, args...) }

// readHeader leaves r at the first element.
func readHeader(r io.Reader, size int64) (header, error) {
	if err := checkByteOrder(); err != nil {
		return header{}, err
	}
	if size < lengthBytes {
		return header{}, malformed("it has only %d bytes", size)
	}
	start := make([]byte, lengthBytes)
	if err := readFull(r, start); err != nil {
		return header{}, err
	}
	length := binary.LittleEndian.Uint64(start)
	if length > maxHeaderBytes || int64(length) > size-lengthBytes {
		if hint := otherFormat(start); hint != "" {
			return header{}, malformed("%s", hint)
		}
		return header{}, malformed("its header claims %d bytes, of a file of %d and a limit of %d", length, size, maxHeaderBytes)
	}
	text := make([]byte, length)
	if err := readFull(r, text); err != nil {
		return header{}, err
	}
	h, err := parseHeader(text)
	h.rest = size - lengthBytes - int64(length)
	return h, err
}

func readFull(r io.Reader, p []byte) error {
	_, err := io.ReadFull(r, p)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return malformed("it is cut short")
	}
	return errors.WithStack(err)
}

// otherFormat recognizes the files that are mistaken for safetensors.
func otherFormat(start []byte) string {
	switch {
	case bytes.HasPrefix(start, []byte("PK\x03\x04")), bytes.HasPrefix(start, []byte("\x80\x02")):
		return "it looks like the work of torch.save or numpy.savez; write it with safetensors.torch.save_file instead"
	case bytes.HasPrefix(start, []byte("version ")):
		return "it looks like a Git LFS pointer; fetch the file with git lfs pull"
	case bytes.HasPrefix(start, []byte("\x1f\x8b")):
		return "it looks compressed; unpack it with gunzip"
	case bytes.HasPrefix(start, []byte(npy.Magic)):
		return "it is a .npy file"
	default:
		return ""
	}
}

// parseHeader reads key by key, because a map would hide a name that comes twice.
func parseHeader(text []byte) (h header, err error) {
	if !bytes.HasPrefix(text, []byte("{")) || !json.Valid(text) {
		return h, malformed("its header is not a JSON object")
	}
	d := json.NewDecoder(bytes.NewReader(text))
	_, _ = d.Token() // the opening brace
	seen := map[string]bool{}
	for d.More() {
		key, _ := d.Token()
		name, _ := key.(string)
		if seen[name] {
			return h, malformed("the name %.80q comes twice", name)
		}
		seen[name] = true
		if name == metadataKey {
			if d.Decode(&h.metadata) != nil {
				return h, malformed("its metadata is not a map of strings")
			}
			continue
		}
		e, err := parseEntry(d, name)
		if err != nil {
			return h, errors.Wrapf(err, "array %.80q", name)
		}
		h.entries = append(h.entries, e)
	}
	slices.SortFunc(h.entries, func(a, b entry) int {
		return cmp.Or(cmp.Compare(a.Offsets[0], b.Offsets[0]), cmp.Compare(a.Offsets[1], b.Offsets[1]))
	})
	return h, nil
}

func parseEntry(d *json.Decoder, name string) (entry, error) {
	e := entry{name: name}
	var text json.RawMessage
	if d.Decode(&text) != nil || len(text) > maxEntryBytes {
		return e, malformed("its description is past the limit of %d bytes", maxEntryBytes)
	}
	if json.Unmarshal(text, &e) != nil || e.Shape == nil || len(e.Offsets) != 2 {
		return e, malformed("it needs a dtype, a shape and two data_offsets")
	}
	return e, nil
}

func (e entry) check() error {
	encoding, known := encodings[e.DType]
	if !known {
		return errors.Errorf("its dtype %.20q is not supported; convert it to float32 or int64", e.DType)
	}
	shape := array.Shape(e.Shape)
	if err := shape.Check(); err != nil {
		return malformed("%v", err)
	}
	want := int64(shape.Size()) * int64(encoding.size)
	if from, to := e.Offsets[0], e.Offsets[1]; from < 0 || to < from || to-from != want {
		return malformed("%s%v takes %d bytes, and its offsets are %v", e.DType, shape, want, e.Offsets)
	}
	return nil
}

// check makes sure that the arrays can be read, and fill the rest of the file exactly.
func (h header) check() error {
	var end int64
	for _, e := range h.entries {
		if err := e.check(); err != nil {
			return errors.Wrapf(err, "array %.80q", e.name)
		}
		if e.Offsets[0] != end {
			return malformed("array %.80q starts at %d, and those before it end at %d", e.name, e.Offsets[0], end)
		}
		end = e.Offsets[1]
	}
	switch {
	case end > h.rest:
		return malformed("it is cut short: its arrays take %d bytes, and it holds %d", end, h.rest)
	case end < h.rest:
		return malformed("%d bytes follow its last array", h.rest-end)
	default:
		return nil
	}
}
