package text

import (
	"slices"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/reprise-ml/reprise/tokenizer/internal/chars"
)

// An atom is a character on its way to a normal form.
type atom struct {
	r      rune
	class  uint8 // its combining class
	weight int32 // how many characters of the input it stands for
}

// normalForm brings text to one of Unicode's forms, which starts with the given decomposition.
// It gives package norm only a character or two at a time, since norm tells no origins, knows
// more characters than tokenizers, and adds a joiner to long runs of marks.
func normalForm(form, decomposition norm.Form) rewrite {
	decomposing, combining := chars.Decomposing(), chars.Combining()
	return func(out *Piece, in Piece) {
		if form.QuickSpan(in.Bytes) == len(in.Bytes) {
			out.add(in)
			return
		}
		atoms := make([]atom, 0, len(in.Bytes))
		var char, parts []byte
		for _, r := range string(in.Bytes) {
			if !decomposing.Has(r) && !combining.Has(r) {
				atoms = append(atoms, atom{r: r, weight: 1})
				continue
			}
			char = utf8.AppendRune(char[:0], r)
			parts = decomposition.Append(parts[:0], char...)
			for at, weight := 0, int32(1); at < len(parts); weight = 0 {
				part, size := utf8.DecodeRune(parts[at:])
				atoms = append(atoms, atom{part, norm.NFD.Properties(parts[at:]).CCC(), weight})
				at += size
			}
		}
		sortMarks(atoms)
		if form != decomposition {
			atoms = compose(atoms, decomposing)
		}
		addAtoms(out, atoms, in)
	}
}

func sortMarks(atoms []atom) {
	for start := 0; start < len(atoms); start++ {
		end := start
		for end < len(atoms) && atoms[end].class != 0 {
			end++
		}
		if end-start > 1 {
			slices.SortStableFunc(atoms[start:end], func(a, b atom) int { return int(a.class) - int(b.class) })
		}
		start = end
	}
}

// compose joins each atom to the last starter, if they have a composite and nothing between blocks them.
func compose(atoms []atom, composites *chars.Class) []atom {
	kept, starter := atoms[:0], -1
	var pair, joined []byte
	for _, a := range atoms {
		last := len(kept) - 1
		if a.r >= utf8.RuneSelf && starter >= 0 && (starter == last || kept[last].class < a.class) {
			pair = utf8.AppendRune(utf8.AppendRune(pair[:0], kept[starter].r), a.r)
			if !norm.NFC.Properties(pair[len(pair)-utf8.RuneLen(a.r):]).BoundaryBefore() {
				joined = norm.NFC.Append(joined[:0], pair...)
				if r, size := utf8.DecodeRune(joined); size == len(joined) && composites.Has(r) {
					kept[starter].r = r
					kept[starter].weight += a.weight
					continue
				}
			}
		}
		if a.class == 0 {
			starter = len(kept)
		}
		kept = append(kept, a)
	}
	return kept
}

// addAtoms hands out the origins of the input in order: an atom takes that of the first character
// it stands for, and one that stands for none shares that of the character before.
func addAtoms(out *Piece, atoms []atom, in Piece) {
	at := 0
	for _, a := range atoms {
		if a.weight == 0 {
			out.addRune(a.r, in.originAt(max(at-1, 0)))
			continue
		}
		out.addRune(a.r, in.originAt(at))
		for range a.weight {
			_, size := utf8.DecodeRune(in.Bytes[at:])
			at += size
		}
	}
}
