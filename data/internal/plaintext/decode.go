package plaintext

import (
	"maps"
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/data/internal/scan"
	"github.com/reprise-ml/reprise/data/internal/schema"
)

// Characters returns those of the text, in the order of their code points.
func (f *Format) Characters() []rune { return slices.Sorted(maps.Keys(f.FirstLines)) }

// Number gives each character its id. One that has none is a [*scan.Fault].
func (f *Format) Number(idOf func(character string) (int64, bool)) error {
	f.wide = map[rune]int64{}
	for _, r := range f.Characters() {
		id, ok := idOf(string(r))
		switch {
		case !ok:
			return &scan.Fault{Line: f.FirstLines[r], Err: errors.Errorf("%q is not in the vocabulary", r)}
		case r < rune(len(f.narrow)):
			f.narrow[r] = id
		default:
			f.wide[r] = id
		}
	}
	return nil
}

func (f *Format) id(r rune) int64 {
	if r < rune(len(f.narrow)) {
		return f.narrow[r]
	}
	return f.wide[r]
}

func (f *Format) appendIDs(ids []int64, text []byte) []int64 {
	for len(text) > 0 {
		r, size := f.next(text)
		ids, text = append(ids, f.id(r)), text[size:]
	}
	return ids
}

// Decode implements [scan.Format].
func (f *Format) Decode(t *scan.Index, chunk int, b *scan.Block) ([]schema.Column, error) {
	info := t.Chunks[chunk]
	n := int(info.Bytes / tokenBytes)
	input := make([]int64, 0, n+f.options.Length)
	var target []int64
	if f.options.Length > 0 {
		if input = f.appendIDs(input, b.Text); len(input) == n {
			input = append(input, f.id(f.Followers[chunk]))
		}
		input, target = input[:n], input[1:n+1]
	}
	for at := 0; f.options.Length == 0 && at < len(b.Text); {
		var line []byte
		if line, at = scan.NextLine(b.Text, at); len(line) > 0 {
			first := len(input)
			input = f.appendIDs(input, line)
			target = append(append(target, input[first+1:]...), f.id('\n'))
		}
	}
	shape, starts := []int{info.Sequences, f.options.Length}, []int32(nil)
	if t.Streams[0].Timed {
		shape, starts = []int{n}, info.Starts()
	}
	return []schema.Column{
		{Values: array.Must(array.FromSlice(input, shape...)), Starts: starts},
		{Values: array.Must(array.FromSlice(target, shape...)), Starts: starts},
	}, nil
}
