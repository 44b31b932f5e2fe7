package nodes

import "github.com/reprise-ml/reprise/internal/kernel/window"

// These implement the interfaces of package attr through which back ends read attributes.

func (ix indexing) Along() (batch, axis int, fromEnd bool)  { return ix.batch, ix.axis, ix.fromEnd }
func (l indexLists) Along() (batch, axis int, fromEnd bool) { return l.batch, l.batch, l.fromEnd }
func (l indexLists) OutOfRange(index int64, at []int, length int) error {
	return indexing{fromEnd: l.fromEnd}.OutOfRange(index, at, length)
}

func (l indexLists) Length() int                           { return l.length }
func (s span) Span() (from, to int)                        { return s.from, s.to }
func (r running) Direction() (axis int, fromEnd bool)      { return r.axis, r.fromEnd }
func (r ranking) Descending() bool                         { return r.order == Descending }
func (s sliding) Window() (axes []window.Axis, groups int) { return s.axes(), s.groups }
func (s sliding) IsNarrow() bool                           { return s.narrow }
func (s scoring) IsNarrow() bool                           { return s.narrow }
func (s sampling) IsNormal() bool                          { return s.distribution == normalDistribution }
func (f forbidden) Error() string                          { return string(f) }
func (f forbidden) ForbidsZero() bool                      { return f == zeroDivisor }
