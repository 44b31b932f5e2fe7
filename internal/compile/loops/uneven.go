package loops

import (
	"cmp"
	"slices"

	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/lists"
)

const (
	// An uneven loop has at least minUnevenTurns turns, of at most maxForms forms and maxTurnOps ops.
	minUnevenTurns = 16
	maxForms       = 16
	maxTurnOps     = 512
)

// An unevenLoop is a stretch of a sequence whose turns take a few forms in no
// regular pattern, as those of a Go loop with an if do.
type unevenLoop struct {
	bounds []int     // where each turn starts, and the last one ends
	formOf []int     // by turn
	forms  [][]int32 // the kinds of the ops of each
	saving int       // in ops, against the loops that were found in it
}

func (u *unevenLoop) start() int { return u.bounds[0] }
func (u *unevenLoop) end() int   { return u.bounds[len(u.bounds)-1] }

// unevenLoops returns candidates, the most promising first. They may overlap:
// every kind of op is tried as the one that starts a turn.
func (p plan) unevenLoops() []*unevenLoop {
	kinds := withOrigins(p.Ops, p.kinds)
	positions := make([][]int, len(kinds))
	for at, kind := range kinds {
		positions[kind] = append(positions[kind], at)
	}
	hashes, left := newStretchHashes(kinds), p.leftBefore()
	var found []*unevenLoop
	for _, bounds := range positions {
		if len(bounds) <= minUnevenTurns {
			continue
		}
		turns, seen := make([]uint64, len(bounds)-1), map[uint64]int{}
		for i := range turns {
			if bounds[i+1]-bounds[i] <= maxTurnOps {
				turns[i] = hashes.of(bounds[i], bounds[i+1])
				seen[turns[i]]++
			}
		}
		for from, to := 0, 0; from < len(turns); from = to + 1 {
			for to = from; to < len(turns) && seen[turns[to]] > 1; {
				to++
			}
			if u := newUnevenLoop(kinds, bounds[from:to+1], turns[from:to], left); u != nil {
				found = append(found, u)
			}
		}
	}
	// An op that stands twice in a turn, or not in each, cuts it into more forms.
	slices.SortStableFunc(found, func(a, b *unevenLoop) int { return cmp.Compare(b.saving/len(b.forms), a.saving/len(a.forms)) })
	return found
}

// newUnevenLoop sorts turns into forms by their hashes. It returns nil unless one body would save a good deal.
func newUnevenLoop(kinds []int32, bounds []int, hashes []uint64, left []int) *unevenLoop {
	if len(hashes) < minUnevenTurns {
		return nil
	}
	u := &unevenLoop{bounds: bounds}
	var known []uint64
	for turn, hash := range hashes {
		form := slices.Index(known, hash)
		if form < 0 {
			if form = len(known); form == maxForms {
				return nil
			}
			known, u.forms = append(known, hash), append(u.forms, kinds[bounds[turn]:bounds[turn+1]])
		}
		u.formOf = append(u.formOf, form)
	}
	const turnsToSave = 8
	u.saving = left[u.end()] - left[u.start()]
	if len(u.forms) < 2 || u.saving < turnsToSave*slices.Max(lists.Map(u.forms, func(form []int32) int { return len(form) })) {
		return nil
	}
	return u
}

// withOrigins splits kinds by the op whose gradient they are part of, which tells apart the many additions of a backward pass.
func withOrigins(ops []*graph.Node, kinds []int32) []int32 {
	type key struct {
		kind   int32
		origin *graph.Op
	}
	split, first := make([]int32, len(ops)), map[key]int32{}
	for at, n := range ops {
		k := key{kinds[at], n.Origin()}
		kind, seen := first[k]
		if !seen {
			kind, first[k] = int32(at), int32(at)
		}
		split[at] = kind
	}
	return split
}

// stretchHashes gives a polynomial hash of any stretch of up to maxTurnOps symbols in constant time.
type stretchHashes struct{ prefixes, powers []uint64 }

func newStretchHashes(symbols []int32) stretchHashes {
	const base = 0x9e3779b97f4a7c15
	h := stretchHashes{make([]uint64, len(symbols)+1), []uint64{1}}
	for i, symbol := range symbols {
		h.prefixes[i+1] = h.prefixes[i]*base + uint64(symbol) + 1
	}
	for i := range maxTurnOps {
		h.powers = append(h.powers, h.powers[i]*base)
	}
	return h
}

func (h stretchHashes) of(from, to int) uint64 {
	return h.prefixes[to] - h.prefixes[from]*h.powers[to-from]
}

// A slot is one op of the turn that holds all forms.
type slot struct {
	kind    int32
	offsets [maxForms]int // in each form, counted from 1; 0 where the form lacks the op
}

// aligned returns a short sequence of which each form is a subsequence.
func aligned(forms [][]int32) (slots []slot) {
	for f, form := range forms {
		// common[i][j] is the length of the longest common subsequence of slots[i:] and form[j:].
		common := make([][]int, len(slots)+1)
		for i := len(slots); i >= 0; i-- {
			common[i] = make([]int, len(form)+1)
			for j := len(form) - 1; j >= 0 && i < len(slots); j-- {
				if common[i][j] = max(common[i+1][j], common[i][j+1]); slots[i].kind == form[j] {
					common[i][j] = common[i+1][j+1] + 1
				}
			}
		}
		var merged []slot
		for i, j := 0, 0; i < len(slots) || j < len(form); {
			switch {
			case i < len(slots) && j < len(form) && slots[i].kind == form[j]:
				slots[i].offsets[f] = j + 1
				merged, i, j = append(merged, slots[i]), i+1, j+1
			case j == len(form) || i < len(slots) && common[i+1][j] >= common[i][j+1]:
				merged, i = append(merged, slots[i]), i+1
			default:
				added := slot{kind: form[j]}
				added.offsets[f] = j + 1
				merged, j = append(merged, added), j+1
			}
		}
		slots = merged
	}
	return slots
}
