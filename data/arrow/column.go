package arrow

import (
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	arrays "github.com/apache/arrow-go/v18/arrow/array"
	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/data/internal/frame"
	"github.com/reprise-ml/reprise/internal/errs/advice"
)

// column is a leaf of the file's schema.
type column struct {
	frame.Column
	fields []int // its place in the schema, and in each struct on the way
	stored arrow.DataType
}

// dtypes has the types of the leaves that can be read.
var dtypes = map[arrow.Type]array.DType{
	arrow.BOOL: array.Bool, arrow.NULL: array.Float64,
	arrow.INT8: array.Int32, arrow.INT16: array.Int32, arrow.INT32: array.Int32, arrow.INT64: array.Int64,
	arrow.UINT8: array.Int64, arrow.UINT16: array.Int64, arrow.UINT32: array.Int64, arrow.UINT64: array.Int64,
	arrow.FLOAT16: array.Float32, arrow.FLOAT32: array.Float32, arrow.FLOAT64: array.Float64,
	arrow.DECIMAL32: array.Float64, arrow.DECIMAL64: array.Float64, arrow.DECIMAL128: array.Float64, arrow.DECIMAL256: array.Float64,
	arrow.DATE32: array.Int32, arrow.DATE64: array.Int64, arrow.TIMESTAMP: array.Int64,
	arrow.TIME32: array.Int32, arrow.TIME64: array.Int64, arrow.DURATION: array.Int64,
	arrow.STRING: array.String, arrow.LARGE_STRING: array.String, arrow.STRING_VIEW: array.String,
	arrow.BINARY: array.String, arrow.LARGE_BINARY: array.String, arrow.BINARY_VIEW: array.String, arrow.FIXED_SIZE_BINARY: array.String,
}

func chooseColumns(schema *arrow.Schema, options *frame.Options) ([]column, error) {
	var all []column
	for i, field := range schema.Fields() {
		all = appendLeaves(all, field.Type, column{Column: frame.Column{Name: field.Name}, fields: []int{i}})
	}
	pandas, _ := schema.Metadata().GetValue("pandas")
	chosen, err := frame.Choose(all, func(c *column) *frame.Column { return &c.Column }, pandas, options)
	if i := slices.IndexFunc(chosen, func(c column) bool { return c.DType == array.Invalid }); i >= 0 {
		return nil, advice.With(errors.Errorf("column %q is of the type %s, which cannot be a stream", chosen[i].Name, chosen[i].stored.Name()), advice.ChooseColumns)
	}
	return chosen, err
}

func appendLeaves(leaves []column, t arrow.DataType, c column) []column {
	switch t := t.(type) {
	case arrow.ExtensionType:
		return appendLeaves(leaves, t.StorageType(), c)
	case *arrow.DictionaryType:
		return appendLeaves(leaves, t.ValueType, c)
	case arrow.ListLikeType:
		c.Lists++
		return appendLeaves(leaves, t.Elem(), c)
	case *arrow.StructType:
		for i, field := range t.Fields() {
			inner := c
			inner.Name, inner.fields = c.Name+"."+field.Name, append(slices.Clip(c.fields), i)
			leaves = appendLeaves(leaves, field.Type, inner)
		}
		return leaves
	case *arrow.NullType:
		c.Untyped = true
	case *arrow.Date32Type:
		c.Tick = frame.Day
	case *arrow.Date64Type:
		c.Tick = time.Millisecond
	case *arrow.TimestampType:
		c.Tick = t.Unit.Multiplier()
	}
	c.Name, c.DType, c.stored = strings.TrimSpace(c.Name), dtypes[t.ID()], t
	return append(leaves, c)
}

// A walker visits the values of a column.
type walker struct {
	*column
	measure bool // the inner lists, which changes the column
	visit   func(value) error
}

// row visits the values of a row, and returns how many samples they make.
func (w *walker) row(batch arrow.RecordBatch, row int) (int, error) {
	return w.walk(batch.Column(w.fields[0]), row, w.fields[1:], 0)
}

// walk visits element i of an array that lies within so many lists, and returns its items.
func (w *walker) walk(a arrow.Array, i int, fields []int, lists int) (items int, err error) {
	if a.DataType().ID() == arrow.NULL || a.IsNull(i) {
		if lists == w.Lists {
			return 1, w.visit(value{missing: true})
		}
		return 0, w.seeList(lists, 0)
	}
	switch a := a.(type) {
	case arrays.ExtensionArray:
		return w.walk(a.Storage(), i, fields, lists)
	case *arrays.Dictionary:
		return w.walk(a.Dictionary(), a.GetValueIndex(i), fields, lists)
	case *arrays.Struct:
		return w.walk(a.Field(fields[0]), i, fields[1:], lists)
	case arrays.ListLike:
		from, to := a.ValueOffsets(i)
		if from < 0 || to < from || to > int64(a.ListValues().Len()) {
			return 0, errors.New("the file is corrupt: a list lies outside its values")
		}
		err = w.seeList(lists, int(to-from))
		for j := from; j < to && err == nil; j++ {
			_, err = w.walk(a.ListValues(), int(j), fields, lists+1)
		}
		return int(to - from), err
	}
	return 1, w.visit(valueAt(a, i))
}

func (w *walker) seeList(lists, items int) error {
	if !w.measure || lists == 0 {
		return nil
	}
	return w.SeeList(lists-1, items)
}
