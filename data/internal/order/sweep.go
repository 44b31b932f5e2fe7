package order

import (
	"cmp"
	"math"
	"math/bits"
	"slices"
	"sort"
)

// entry is a sequence with its sort key.
type entry struct {
	key uint64
	Ref
}

// Sweep walks the sequences of one sweep, using the index alone.
//
// The chunks are shuffled and laid end to end, which gives each a place. The
// sequences come in the order of their keys: the place of their chunk plus the
// window times a hash in [0, 1), in fixed point. So the keys from one place up
// to the next, a slot, come from the chunks of one window, and any slot can be
// rebuilt without the ones before it.
type Sweep struct {
	*Timeline
	key      uint64
	shuffled []int    // chunk numbers
	places   []uint64 // of the shuffled chunks
	span     uint64   // the window, on the scale of places

	low, high int       // shuffled[low:high] is the window
	slots     [][]entry // the window's sequences that wait for their slot
	current   []entry   // slot high-1, sorted
	at        int       // the next entry of current

	drawn, drawnSamples int64
}

// Sweep returns a sweep, counted from 0, at its start.
func (t *Timeline) Sweep(sweep int) *Sweep {
	n := len(t.chunks)
	s := &Sweep{
		Timeline: t, key: keyFor(forSequences, t.seed, sweep),
		shuffled: make([]int, n), places: make([]uint64, n), slots: make([][]entry, n),
	}
	for i := range s.shuffled {
		s.shuffled[i], s.places[i] = i, uint64(i)
	}
	if !t.shuffle {
		return s
	}
	key := keyFor(forChunks, t.seed, sweep)
	slices.SortFunc(s.shuffled, func(a, b int) int { return cmp.Compare(hash(key, uint64(a)), hash(key, uint64(b))) })
	if t.Covered() {
		clear(s.places)
		s.span = math.MaxUint64
		return s
	}
	scale := bits.LeadingZeros64(t.weight + t.window)
	s.span = t.window << scale
	var place uint64
	for i, chunk := range s.shuffled {
		s.places[i] = place << scale
		place += t.weights[chunk]
	}
	return s
}

// Chunks returns the numbers of the chunks in the order in which they enter the
// window. The caller must not change them.
func (s *Sweep) Chunks() []int { return s.shuffled }

// Window returns the part of Chunks that is in the window.
func (s *Sweep) Window() (low, high int) { return s.low, s.high }

// Drawn returns how much of the sweep has been drawn.
func (s *Sweep) Drawn() (sequences, samples int64) { return s.drawn, s.drawnSamples }

// Peek returns the next sequence without drawing it.
func (s *Sweep) Peek() (Ref, bool) {
	for s.at == len(s.current) {
		if s.high == len(s.shuffled) {
			return Ref{}, false
		}
		s.openSlot()
	}
	return s.current[s.at].Ref, true
}

// Draw moves past the sequence that Peek returned.
func (s *Sweep) Draw() {
	e := s.current[s.at]
	s.at++
	s.drawn++
	s.drawnSamples += int64(s.Length(e.Ref))
	s.retireBelow(e.key)
}

// retireBelow takes out of the window the chunks whose keys are all below key.
func (s *Sweep) retireBelow(key uint64) {
	for s.places[s.low]+s.span < key {
		s.low++
	}
}

func (s *Sweep) openSlot() {
	s.deal(s.high, 0)
	slot := s.slots[s.high]
	s.slots[s.high], s.at = nil, 0
	s.high++
	if s.current = append(s.current[:0], slot...); s.shuffle && len(slot) > 1 {
		s.sortInto(s.current, slot)
	}
}

// sortInto writes the entries to sorted in the order of their keys, and of their
// ids in a tie. Keys are spread evenly, so a count by their top bits leaves
// only a few in each bin to compare.
func (s *Sweep) sortInto(sorted, entries []entry) {
	least, greatest := uint64(math.MaxUint64), uint64(0)
	for _, e := range entries {
		least, greatest = min(least, e.key), max(greatest, e.key)
	}
	shift := max(0, bits.Len64(greatest-least)-bits.Len(uint(len(entries)))+1)
	ends := make([]int, (greatest-least)>>shift+2)
	for _, e := range entries {
		ends[(e.key-least)>>shift+1]++
	}
	for bin := 1; bin < len(ends); bin++ {
		ends[bin] += ends[bin-1]
	}
	for _, e := range entries {
		end := &ends[(e.key-least)>>shift]
		sorted[*end] = e
		*end++
	}
	for i := 1; i < len(sorted); i++ {
		for j := i; j > 0 && s.precedes(sorted[j], sorted[j-1]); j-- {
			sorted[j], sorted[j-1] = sorted[j-1], sorted[j]
		}
	}
}

func (s *Sweep) precedes(a, b entry) bool {
	return a.key < b.key || a.key == b.key && s.ID(a.Ref) < s.ID(b.Ref)
}

// deal puts the sequences of the i-th shuffled chunk in their slots. Those
// with keys below from are counted as drawn instead.
func (s *Sweep) deal(i int, from uint64) {
	chunk := s.shuffled[i]
	reach := sort.Search(len(s.places), func(j int) bool { return s.places[j] > s.places[i]+s.span })
	places := s.places[i:reach]
	for index := range s.chunks[chunk].Sequences {
		r := Ref{int32(chunk), int32(index)}
		offset, _ := bits.Mul64(s.span, hash(s.key, uint64(s.ID(r))))
		key := s.places[i] + offset
		if key < from {
			s.drawn++
			s.drawnSamples += int64(s.Length(r))
			continue
		}
		slot := i + sort.Search(len(places), func(j int) bool { return places[j] > key }) - 1
		s.slots[slot] = append(s.slots[slot], entry{key, r})
	}
}

// SkipTo moves a new sweep to the first boundary between sequences that has at
// least the given numbers of sequences and samples before it.
func (s *Sweep) SkipTo(sequences, samples int64) {
	reached := func(n, held int64) bool { return n >= sequences && held >= samples }
	if reached(0, 0) {
		return
	}
	// No more can precede a slot than the chunks before it hold. Go to the
	// last slot for which that is too few, and walk from there.
	var n, held int64
	for ; s.high < len(s.shuffled)-1; s.high++ {
		chunk := s.shuffled[s.high]
		n, held = n+int64(s.chunks[chunk].Sequences), held+s.samples[chunk]
		if reached(n, held) {
			break
		}
	}
	s.retireBelow(s.places[s.high])
	for _, chunk := range s.shuffled[:s.low] {
		s.drawn += int64(s.chunks[chunk].Sequences)
		s.drawnSamples += s.samples[chunk]
	}
	for i := s.low; i < s.high; i++ {
		s.deal(i, s.places[s.high])
	}
	for !reached(s.drawn, s.drawnSamples) {
		if _, ok := s.Peek(); !ok {
			return
		}
		s.Draw()
	}
}
