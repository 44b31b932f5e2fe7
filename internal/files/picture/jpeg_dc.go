package picture

import (
	"bytes"
	"math/bits"
	"slices"

	"github.com/pkg/errors"
)

// Only the scans of the blocks' means, the DC coefficients, mix the components of a
// progressive JPEG. This file writes one component's share of such a scan anew (T.81, G.1.2.1).

var errScan = errors.New("a scan of its DC coefficients is invalid")

const longestCode = 16

// dcTables holds, for each table, how many codes have each length and then their symbols.
type dcTables [4][]byte

func (t *dcTables) read(body []byte) {
	for len(body) > longestCode {
		end := 1 + longestCode
		for _, n := range body[1:end] {
			end += int(n)
		}
		if end > len(body) {
			return
		}
		if int(body[0]) < len(t) {
			t[body[0]] = body[1:end]
		}
		body = body[end:]
	}
}

// plainTable is table 3, in which a symbol's code is its number in five bits.
var plainTable = []byte{3, 0, 0, 0, 0, 17, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16}

// ownDCScan returns the segments that say of c alone what s says of several components.
func (f *jpegFile) ownDCScan(s *segment, c component, tables *dcTables) ([]segment, error) {
	bands := s.body[len(s.body)-3:]
	if !f.progressive {
		return nil, errScan
	}
	refines := bands[2]>>4 != 0
	first, specs := f.components[0], s.components()
	across, down := ceilDiv(f.width, 8*first.across), ceilDiv(f.height, 8*first.down)
	values, stride := make([]int32, across*c.across*down*c.down), across*c.across
	r, last := bitReader{rest: s.coded}, int32(0)
	for mcu := 0; mcu < across*down && !r.failed; mcu++ {
		if s.interval > 0 && mcu > 0 && mcu%s.interval == 0 {
			r.restart()
			last = 0
		}
		for _, spec := range specs {
			of := f.components[slices.IndexFunc(f.components, func(c component) bool { return c.id == spec[0] })]
			for block := range of.across * of.down {
				var value int32
				if refines {
					value = r.bits(1)
				} else if value = r.difference(tables[spec[1]>>4]); of == c {
					value += last
					last = value
				}
				if of == c {
					values[(mcu/across*c.down+block/c.across)*stride+mcu%across*c.across+block%c.across] = value
				}
			}
		}
	}
	if r.failed {
		return nil, errScan
	}
	var w bitWriter
	width, height := f.size(c)
	last = 0
	for y := range ceilDiv(height, 8) {
		for _, value := range values[y*stride:][:ceilDiv(width, 8)] {
			if refines {
				w.bits(value, 1)
			} else {
				w.difference(value - last)
				last = value
			}
		}
	}
	w.bits(-1, (8-w.used)%8)
	scan := segment{marker: startOfScan, body: append([]byte{1, c.id, plainTable[0] << 4}, bands...), coded: w.out}
	return []segment{{marker: huffmanTables, body: plainTable}, scan}, nil
}

// bitReader reads a scan, in which a 0 follows each 0xff that starts no marker.
type bitReader struct {
	rest    []byte
	current byte
	left    int
	failed  bool
}

func (r *bitReader) bits(n int) (value int32) {
	for range n {
		if r.left == 0 {
			switch {
			case len(r.rest) > 0 && r.rest[0] != 0xff:
				r.current, r.rest = r.rest[0], r.rest[1:]
			case bytes.HasPrefix(r.rest, []byte{0xff, 0}):
				r.current, r.rest = 0xff, r.rest[2:]
			default:
				r.failed = true
			}
			r.left = 8
		}
		r.left--
		value = value<<1 | int32(r.current>>r.left&1)
	}
	return value
}

func (r *bitReader) restart() {
	for r.left = 0; len(r.rest) >= 2; r.rest = r.rest[1:] {
		if r.rest[0] == 0xff && r.rest[1] >= firstRestart && r.rest[1] <= lastRestart {
			r.rest = r.rest[2:]
			return
		}
	}
	r.failed = true
}

// difference reads the code of a number of bits, and then those bits (T.81, F.2.2.1).
func (r *bitReader) difference(table []byte) int32 {
	code, symbol := 0, longestCode // code counts from the first of its length
	for _, count := range table[:min(len(table), longestCode)] {
		if code = code<<1 | int(r.bits(1)); code < int(count) {
			size := min(int(table[symbol+code]), longestCode)
			value := r.bits(size)
			if size > 0 && value < 1<<(size-1) {
				value -= 1<<size - 1
			}
			return value
		}
		code, symbol = code-int(count), symbol+int(count)
	}
	r.failed = true
	return 0
}

type bitWriter struct {
	out     []byte
	current byte
	used    int
}

func (w *bitWriter) bits(value int32, n int) {
	for i := n - 1; i >= 0; i-- {
		w.current = w.current<<1 | byte(value>>i&1)
		if w.used = (w.used + 1) % 8; w.used == 0 {
			if w.out = append(w.out, w.current); w.current == 0xff {
				w.out = append(w.out, 0)
			}
		}
	}
}

// difference writes with plainTable.
func (w *bitWriter) difference(value int32) {
	size := bits.Len32(uint32(max(value, -value)))
	if value < 0 {
		value--
	}
	w.bits(int32(size), 5)
	w.bits(value, size)
}
