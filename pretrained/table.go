package pretrained

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/data"
	"github.com/reprise-ml/reprise/internal/lists"
)

// readColumn returns the cells of a column as text. A missing one is empty.
func readColumn(ctx context.Context, table data.Source, name string) (cells []string, err error) {
	column := data.Select(table, name)
	index, err := column.Index()
	if err != nil {
		return nil, err
	}
	if s := index.Streams[0]; s.Timed || s.Sparse || s.Shape.Size() != 1 {
		return nil, errors.Errorf("want one value in each row, and the column is %v", s)
	}
	for i := range index.Chunks {
		chunk, err := column.Load(ctx, i)
		if err != nil {
			return nil, err
		}
		for row := range chunk[0].Values.Size() {
			cells = append(cells, cellText(chunk[0].Values, row))
		}
	}
	return cells, nil
}

func cellText(values *array.Array, row int) string {
	switch values.DType() {
	case array.String:
		return array.Data[string](values)[row]
	case array.Bool:
		return strconv.FormatBool(array.Data[bool](values)[row])
	case array.Int64:
		return strconv.FormatInt(array.Data[int64](values)[row], 10)
	}
	bits := 64
	if values.DType() == array.Float32 {
		bits = 32
	}
	return strings.TrimPrefix(strconv.FormatFloat(values.Float(row), 'f', -1, bits), "NaN")
}

// A row of a table is a text, or the path of an image, and perhaps its class.
type row struct{ input, label string }

// readRows leaves out the rows that lack a label, or without labels a text, and counts them.
func readRows(ctx context.Context, table data.Source, input, label string) (rows []row, leftOut int, err error) {
	inputs, err := readColumn(ctx, table, input)
	if err != nil {
		return nil, 0, err
	}
	if !slices.ContainsFunc(inputs, func(cell string) bool { return strings.TrimSpace(cell) != "" }) {
		return nil, 0, errors.Errorf("no row has a value in the column %q", input)
	}
	needed := inputs
	if label != "" {
		if needed, err = readColumn(ctx, table, label); err != nil {
			return nil, 0, err
		}
	}
	for i, cell := range needed {
		if cell = strings.TrimSpace(cell); cell == "" {
			leftOut++
		} else {
			rows = append(rows, row{inputs[i], cell})
		}
	}
	if len(rows) == 0 {
		return nil, 0, errors.Errorf("no row has a value in the column %q", label)
	}
	return rows, leftOut, nil
}

// describeClasses starts with the rarest, where a slip in the table or a row of totals shows.
func describeClasses(rows []row, classes []string) string {
	const shown = 10
	counts := map[string]int{}
	for _, r := range rows {
		counts[r.label]++
	}
	rarest := slices.SortedStableFunc(slices.Values(classes), func(a, b string) int { return counts[a] - counts[b] })
	parts := lists.Map(rarest[:min(len(rarest), shown)], func(class string) string { return fmt.Sprintf("%.40q %d", class, counts[class]) })
	if len(rarest) > shown {
		parts = append(parts, "…")
	}
	return fmt.Sprintf("%d classes, with their rows: %s", len(classes), strings.Join(parts, ", "))
}

// classesOf returns the labels in order: first the numbers by value, and then the others by name.
func classesOf(rows []row, column string) ([]string, error) {
	set := map[string]bool{}
	for _, r := range rows {
		set[r.label] = true
	}
	const manyRows = 20
	switch {
	case len(set) == 1:
		return nil, errors.Errorf("the column %q has only the value %q, and a classifier needs two classes or more", column, rows[0].label)
	case len(set) == len(rows) && len(rows) >= manyRows:
		return nil, errors.Errorf("the column %q has another value in each of its %d rows, so it holds no classes", column, len(rows))
	}
	return slices.SortedFunc(maps.Keys(set), func(a, b string) int {
		x, notX := strconv.ParseFloat(a, 64)
		y, notY := strconv.ParseFloat(b, 64)
		switch {
		case notX == nil && notY != nil:
			return -1
		case notX != nil && notY == nil:
			return 1
		}
		return cmp.Or(cmp.Compare(x, y), cmp.Compare(a, b))
	}), nil
}
