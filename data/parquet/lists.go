package parquet

import "github.com/parquet-go/parquet-go"

// innerLists measures the lists within a column's lists, from the levels of its values.
type innerLists struct {
	column *column
	items  []int // so far in the open list of each axis of a sample
}

func (l *innerLists) add(v parquet.Value, present bool) error {
	c := l.column
	if c.Lists < 2 {
		return nil
	}
	if l.items == nil {
		l.items = make([]int, c.Lists-1)
	}
	// A value goes on with the list at the depth of its repetition level, and starts those within it.
	depth := max(v.RepetitionLevel(), 1)
	if err := l.end(depth); err != nil || !present {
		return err
	}
	if v.DefinitionLevel() < c.itemLevels[c.Lists-1] {
		return c.SeeList(0, 0)
	}
	for axis := max(depth-2, 0); axis < len(l.items); axis++ {
		l.items[axis]++
	}
	return nil
}

// end closes the open lists below a depth, of which the outermost list has 1.
func (l *innerLists) end(depth int) error {
	for axis := depth - 1; axis < len(l.items) && l.items[axis] > 0; axis++ {
		if err := l.column.SeeList(axis, l.items[axis]); err != nil {
			return err
		}
		l.items[axis] = 0
	}
	return nil
}
