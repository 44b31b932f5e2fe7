package layout

import "slices"

// Waiting is a sequence in one of the cutter's groups: the group, the sequence's
// id, and the steps of it that have been delivered. Positions store it.
type Waiting [3]int64

// AppendWaiting appends the sequences that have been drawn and not wholly delivered.
func (c *Cutter) AppendWaiting(all []Waiting) []Waiting {
	for i, g := range c.groups {
		for _, r := range g.refs {
			done := 0
			if c.cfg.Kind == Truncated {
				done = c.timeline.Length(r) - g.samples
			}
			all = append(all, Waiting{int64(i), c.timeline.ID(r), int64(done)})
		}
	}
	return all
}

// WaitingByChunk returns the places of those sequences in their chunks.
func (c *Cutter) WaitingByChunk() map[int32][]int32 {
	places := map[int32][]int32{}
	for _, g := range c.groups {
		for _, r := range g.refs {
			places[r.Chunk] = append(places[r.Chunk], r.Index)
		}
	}
	return places
}

// Restore puts a sequence back in its group, if it can have been there.
func (c *Cutter) Restore(w Waiting) bool {
	number, id, done := w[0], w[1], w[2]
	if number < 0 || number >= int64(len(c.groups)) || id < 0 || id >= c.timeline.Sequences() {
		return false
	}
	g, r := &c.groups[number], c.timeline.Locate(id)
	if done < 0 || done > int64(c.timeline.Length(r)) {
		return false
	}
	g.refs = append(g.refs, r)
	g.samples += c.timeline.Length(r) - int(done)
	switch c.cfg.Kind {
	case Truncated:
		return len(g.refs) == 1
	case Packed:
		return done == 0 && g.samples <= c.cfg.Steps && (number == 0 || len(c.groups[number-1].refs) > 0)
	default:
		bucket, _ := slices.BinarySearch(c.cfg.Buckets, c.timeline.Length(r))
		return done == 0 && int64(bucket) == number && len(g.refs) != c.cfg.BatchSize
	}
}
