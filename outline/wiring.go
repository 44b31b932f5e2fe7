package outline

// A mention is a place where a value appears: input number slot of an op, or, if slot is
// negative, its output number ^slot.
type mention struct {
	op, slot int32
}

// A link ties an operand to the previous mention of its value. Two intervals with the same kinds
// are wired alike exactly when they hold the same links at the same offsets: following links back
// leads to the op that makes the value, or else to the interval's first use of it.
type link struct {
	from, to mention
}

// wiring holds every link twice, so that those of a range of ops are one slice by either end.
type wiring struct {
	into, outOf linkIndex
}

// A linkIndex lists the links of op i at links[bounds[i]:bounds[i+1]].
type linkIndex struct {
	links  []link
	bounds []int32
}

func (x *linkIndex) ops(start, end int32) []link { return x.links[x.bounds[start]:x.bounds[end]] }

func newWiring(ops []Op) *wiring {
	operands := 0
	for _, op := range ops {
		operands += len(op.Inputs)
	}
	into := linkIndex{links: make([]link, 0, operands), bounds: make([]int32, len(ops)+1)}
	latest := mentions{first: make([]mention, len(ops)), other: map[Value]mention{}}
	for i, op := range ops {
		latest.first[i] = mention{int32(i), ^0}
		for slot, v := range op.Inputs {
			here := mention{int32(i), int32(slot)}
			if previous := latest.swap(v, here); previous.op != none {
				into.links = append(into.links, link{previous, here})
			}
		}
		into.bounds[i+1] = int32(len(into.links))
	}
	return &wiring{into: into, outOf: bySource(into.links, len(ops))}
}

// mentions remembers the latest mention of each value.
type mentions struct {
	first []mention // of the first output of each op, which most values are
	other map[Value]mention
}

// swap records a mention of v, and returns the one before. Its op is none if there was none.
func (m *mentions) swap(v Value, here mention) mention {
	if v.Op >= 0 && v.Output == 0 {
		previous := m.first[v.Op]
		m.first[v.Op] = here
		return previous
	}
	previous, seen := m.other[v]
	if !seen {
		previous = mention{int32(max(v.Op, none)), ^int32(v.Output)}
	}
	m.other[v] = here
	return previous
}

// bySource sorts links stably by the op that they come from.
func bySource(links []link, ops int) linkIndex {
	x := linkIndex{links: make([]link, len(links)), bounds: make([]int32, ops+1)}
	for _, l := range links {
		x.bounds[l.from.op]++
	}
	for i := range ops {
		x.bounds[i+1] += x.bounds[i]
	}
	for i := len(links) - 1; i >= 0; i-- {
		bound := &x.bounds[links[i].from.op]
		*bound--
		x.links[*bound] = links[i]
	}
	return x
}

// wordsPerLink is the length of a link in a key.
const wordsPerLink = 2

// appendTo appends the link to a key, with its positions relative to origin.
func (l link) appendTo(key []uint64, origin int32) []uint64 {
	return append(key, pack(l.from.op-origin, l.from.slot), pack(l.to.op-origin, l.to.slot))
}

func pack(high, low int32) uint64 { return uint64(uint32(high))<<32 | uint64(uint32(low)) }

// appendWithin appends to a key the links between the operands of one op.
func (w *wiring) appendWithin(key []uint64, op int32) []uint64 {
	for _, l := range w.into.ops(op, op+1) {
		if l.from.op == op {
			key = l.appendTo(key, op)
		}
	}
	return key
}

// appendAcross appends to a key the links from the ops [start, middle) to [middle, end). It scans
// only the shorter side, so a long interval is not read again for each short neighbour.
func (w *wiring) appendAcross(key []uint64, start, middle, end int32) []uint64 {
	if middle-start < end-middle {
		for _, l := range w.outOf.ops(start, middle) {
			if middle <= l.to.op && l.to.op < end {
				key = l.appendTo(key, middle)
			}
		}
		return key
	}
	for _, l := range w.into.ops(middle, end) {
		if start <= l.from.op && l.from.op < middle {
			key = l.appendTo(key, middle)
		}
	}
	return key
}
