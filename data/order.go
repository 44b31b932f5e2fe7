package data

import (
	"cmp"
	"math"
	"math/bits"
	"slices"
	"sort"
)

// ref locates a sequence.
type ref struct{ chunk, index int32 }

// entry is a sequence with its sort key.
type entry struct {
	key uint64
	ref
}

// entryBytes is what a sequence costs the randomizer. It counts towards a
// window in bytes, or narrow rows would take several times the window.
const entryBytes = 16

// timeline holds what all the sweeps over a source have in common.
type timeline struct {
	chunks  []ChunkInfo
	firstID []int64  // of each chunk, and last the number of sequences
	samples []int64  // in each chunk
	total   int64    // samples in a sweep
	weights []uint64 // of each chunk, in the window's unit
	weight  uint64   // of all of them
	window  uint64
	seed    uint64
	shuffle bool
}

func newTimeline(x *Index, cfg *Config) *timeline {
	n := len(x.Chunks)
	t := &timeline{
		chunks: x.Chunks, seed: cfg.Seed, shuffle: !cfg.InOrder,
		firstID: make([]int64, n+1), samples: make([]int64, n), weights: make([]uint64, n),
		window: uint64(max(int64(cfg.Window.Chunks), cfg.Window.Samples, cfg.Window.Bytes)),
	}
	for i, c := range x.Chunks {
		t.firstID[i+1] = t.firstID[i] + int64(c.Sequences)
		t.samples[i] = c.samples()
		t.total += t.samples[i]
		weight := int64(1)
		if cfg.Window.Samples > 0 {
			weight = t.samples[i]
		} else if cfg.Window.Bytes > 0 {
			weight = c.Bytes + entryBytes*int64(c.Sequences)
		}
		t.weights[i] = uint64(max(weight, 1))
		t.weight += t.weights[i]
	}
	return t
}

// covered reports whether the window holds all the data.
func (t *timeline) covered() bool    { return t.window >= t.weight }
func (t *timeline) sequences() int64 { return t.firstID[len(t.chunks)] }
func (t *timeline) id(r ref) int64   { return t.firstID[r.chunk] + int64(r.index) }
func (t *timeline) length(r ref) int { return t.chunks[r.chunk].length(int(r.index)) }

// locate is the inverse of id.
func (t *timeline) locate(id int64) ref {
	chunk := sort.Search(len(t.chunks), func(i int) bool { return t.firstID[i+1] > id })
	return ref{int32(chunk), int32(id - t.firstID[chunk])}
}

// order walks the sequences of one sweep, using the index alone.
//
// The chunks are shuffled and laid end to end, which gives each a place. The
// sequences come in the order of their keys: the place of their chunk plus the
// window times a hash in [0, 1), in fixed point. So the keys from one place up
// to the next, a slot, come from the chunks of one window, and any slot can be
// rebuilt without the ones before it.
type order struct {
	*timeline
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

func (t *timeline) order(sweep int) *order {
	n := len(t.chunks)
	o := &order{
		timeline: t, key: keyFor(forSequences, t.seed, sweep),
		shuffled: make([]int, n), places: make([]uint64, n), slots: make([][]entry, n),
	}
	for i := range o.shuffled {
		o.shuffled[i], o.places[i] = i, uint64(i)
	}
	if !t.shuffle {
		return o
	}
	key := keyFor(forChunks, t.seed, sweep)
	slices.SortFunc(o.shuffled, func(a, b int) int { return cmp.Compare(hash(key, uint64(a)), hash(key, uint64(b))) })
	if t.covered() {
		clear(o.places)
		o.span = math.MaxUint64
		return o
	}
	scale := bits.LeadingZeros64(t.weight + t.window)
	o.span = t.window << scale
	var place uint64
	for i, chunk := range o.shuffled {
		o.places[i] = place << scale
		place += t.weights[chunk]
	}
	return o
}

// peek returns the next sequence without drawing it.
func (o *order) peek() (ref, bool) {
	for o.at == len(o.current) {
		if o.high == len(o.shuffled) {
			return ref{}, false
		}
		o.openSlot()
	}
	return o.current[o.at].ref, true
}

// draw moves past the sequence that peek returned.
func (o *order) draw() {
	e := o.current[o.at]
	o.at++
	o.drawn++
	o.drawnSamples += int64(o.length(e.ref))
	o.retireBelow(e.key)
}

// retireBelow takes out of the window the chunks whose keys are all below key.
func (o *order) retireBelow(key uint64) {
	for o.places[o.low]+o.span < key {
		o.low++
	}
}

func (o *order) openSlot() {
	o.deal(o.high, 0)
	slot := o.slots[o.high]
	o.slots[o.high], o.at = nil, 0
	o.high++
	if o.current = append(o.current[:0], slot...); o.shuffle && len(slot) > 1 {
		o.sortInto(o.current, slot)
	}
}

// sortInto writes the entries to sorted in the order of their keys, and of their
// ids in a tie. Keys are spread evenly, so a count by their top bits leaves
// only a few in each bin to compare.
func (o *order) sortInto(sorted, entries []entry) {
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
		for j := i; j > 0 && o.precedes(sorted[j], sorted[j-1]); j-- {
			sorted[j], sorted[j-1] = sorted[j-1], sorted[j]
		}
	}
}

func (o *order) precedes(a, b entry) bool {
	return a.key < b.key || a.key == b.key && o.id(a.ref) < o.id(b.ref)
}

// deal puts the sequences of the i-th shuffled chunk in their slots. Those
// with keys below from are counted as drawn instead.
func (o *order) deal(i int, from uint64) {
	chunk := o.shuffled[i]
	reach := sort.Search(len(o.places), func(j int) bool { return o.places[j] > o.places[i]+o.span })
	places := o.places[i:reach]
	for index := range o.chunks[chunk].Sequences {
		r := ref{int32(chunk), int32(index)}
		offset, _ := bits.Mul64(o.span, hash(o.key, uint64(o.id(r))))
		key := o.places[i] + offset
		if key < from {
			o.drawn++
			o.drawnSamples += int64(o.length(r))
			continue
		}
		slot := i + sort.Search(len(places), func(j int) bool { return places[j] > key }) - 1
		o.slots[slot] = append(o.slots[slot], entry{key, r})
	}
}

// seek moves a new order to the first boundary between sequences that has at
// least the given numbers of sequences and samples before it.
func (o *order) seek(sequences, samples int64) {
	reached := func(n, s int64) bool { return n >= sequences && s >= samples }
	if reached(0, 0) {
		return
	}
	// No more can precede a slot than the chunks before it hold. Go to the
	// last slot for which that is too few, and walk from there.
	var n, s int64
	for ; o.high < len(o.shuffled)-1; o.high++ {
		chunk := o.shuffled[o.high]
		n, s = n+int64(o.chunks[chunk].Sequences), s+o.samples[chunk]
		if reached(n, s) {
			break
		}
	}
	o.retireBelow(o.places[o.high])
	for _, chunk := range o.shuffled[:o.low] {
		o.drawn += int64(o.chunks[chunk].Sequences)
		o.drawnSamples += o.samples[chunk]
	}
	for i := o.low; i < o.high; i++ {
		o.deal(i, o.places[o.high])
	}
	for !reached(o.drawn, o.drawnSamples) {
		if _, ok := o.peek(); !ok {
			return
		}
		o.draw()
	}
}
