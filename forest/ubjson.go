package forest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"math"
	"strconv"

	"github.com/pkg/errors"
)

// maxNesting is far more than a model has.
const maxNesting = 32

// ubjsonWidths gives the bytes of each type of number, which is big-endian.
var ubjsonWidths = map[byte]int{'i': 1, 'U': 1, 'I': 2, 'l': 4, 'L': 8, 'd': 4, 'D': 8}

// A transcoder turns Universal Binary JSON, as XGBoost writes it, into the text that
// XGBoost would write. Its first fault sticks, and later reads give zeros.
type transcoder struct {
	rest, text []byte
	err        error
}

func parseUBJSON(content []byte) (*Forest, error) {
	t := transcoder{rest: content}
	if t.value(t.take(1)[0], 0); t.err != nil {
		return nil, errors.Wrapf(t.err, "byte %d", len(content)-len(t.rest))
	}
	return parseXGBoost(t.text)
}

func (t *transcoder) fail(err error) { t.err = cmp.Or(t.err, err) }

func (t *transcoder) take(count int) (taken []byte) {
	if count > len(t.rest) {
		t.fail(errors.New("the model stops in the middle; is the file cut short?"))
	}
	if t.err != nil {
		return make([]byte, 8)
	}
	taken, t.rest = t.rest[:count], t.rest[count:]
	return taken
}

// skip takes the next byte if it is the given one.
func (t *transcoder) skip(marker byte) (found bool) {
	if len(t.rest) == 0 { // No model ends here.
		t.take(1)
	}
	t.rest, found = bytes.CutPrefix(t.rest, []byte{marker})
	return found
}

func (t *transcoder) bits(marker byte) (bits uint64) {
	for _, b := range t.take(ubjsonWidths[marker]) {
		bits = bits<<8 | uint64(b)
	}
	return bits
}

func (t *transcoder) integer(marker byte) int64 {
	unused := 64 - 8*ubjsonWidths[marker]
	switch marker {
	case 'U':
		return int64(t.bits(marker))
	case 'i', 'I', 'l', 'L':
		return int64(t.bits(marker)) << unused >> unused
	}
	t.fail(errors.Errorf("the marker %q is out of place", marker))
	return 0
}

// count reads a number of things that each take a byte or more.
func (t *transcoder) count() int {
	count := t.integer(t.take(1)[0])
	if count < 0 || count > int64(len(t.rest)) {
		t.fail(errors.Errorf("a length of %d does not fit; is the file cut short?", count))
		return 0
	}
	return int(count)
}

func (t *transcoder) value(marker byte, depth int) {
	switch marker {
	case '{', '[':
		t.container(marker, depth)
	case 'S':
		quoted, _ := json.Marshal(string(t.take(t.count()))) // A string always can be.
		t.text = append(t.text, quoted...)
	case 'Z', 'T', 'F':
		t.text = append(t.text, map[byte]string{'Z': "null", 'T': "true", 'F': "false"}[marker]...)
	case 'd':
		t.float(float64(math.Float32frombits(uint32(t.bits(marker)))), 32)
	case 'D':
		t.float(math.Float64frombits(t.bits(marker)), 64)
	default:
		t.text = strconv.AppendInt(t.text, t.integer(marker), 10)
	}
}

func (t *transcoder) float(v float64, bits int) {
	switch {
	case math.IsInf(v, 1):
		t.text = append(t.text, "Infinity"...)
	case math.IsInf(v, -1):
		t.text = append(t.text, "-Infinity"...)
	default:
		t.text = strconv.AppendFloat(t.text, v, 'g', -1, bits)
	}
}

func (t *transcoder) container(open byte, depth int) {
	closing, kind, count := open+2, byte(0), -1 // '}' and ']' are two after their partners.
	if t.skip('$') {
		kind = t.take(1)[0]
	}
	if t.skip('#') {
		count = t.count()
	}
	if depth == maxNesting || kind != 0 && (count < 0 || ubjsonWidths[kind] == 0) {
		t.fail(errors.New("XGBoost writes no such array or object"))
	}
	t.text = append(t.text, open)
	for i := 0; t.err == nil && i != count && (count >= 0 || !t.skip(closing)); i++ {
		if i > 0 {
			t.text = append(t.text, ',')
		}
		if open == '{' {
			t.value('S', depth)
			t.text = append(t.text, ':')
		}
		if kind != 0 {
			t.value(kind, depth+1)
		} else {
			t.value(t.take(1)[0], depth+1)
		}
	}
	t.text = append(t.text, closing)
}
