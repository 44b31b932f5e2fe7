package parquet

import (
	"encoding/binary"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/data"
	"github.com/reprise-ml/reprise/internal/errs/advice"
	"github.com/reprise-ml/reprise/internal/files/datafile"
	"github.com/reprise-ml/reprise/internal/narrow"
)

// The decoded sizes of a number, and of a string apart from its text.
const (
	valueBytes  = 8
	stringBytes = 16
)

// column is a leaf of the file's schema.
type column struct {
	name      string
	place     int
	list      bool
	nested    bool // in more than one list
	itemLevel int  // the definition level at which a list has an item
	nulls     bool

	dtype    array.DType // if there are no nulls
	kind     parquet.Kind
	unsigned bool
	half     bool
	decimal  *format.DecimalType
}

func chooseColumns(root *parquet.Column, options *Options) ([]column, error) {
	all := appendLeaves(nil, root, nil, column{})
	chosen := all
	if len(options.Columns) > 0 {
		var names data.Index
		for _, c := range all {
			names.Streams = append(names.Streams, c.stream())
		}
		chosen = nil
		for _, name := range options.Columns {
			s, err := names.Stream(name)
			if err != nil {
				return nil, errors.Wrap(err, "Columns")
			}
			c := all[slices.IndexFunc(all, func(c column) bool { return c.name == s.Name })]
			c.name = name
			chosen = append(chosen, c)
		}
	}
	if i := slices.IndexFunc(chosen, func(c column) bool { return c.nested }); i >= 0 {
		return nil, advice.With(errors.Errorf("column %q is a list of lists, which cannot be a stream", chosen[i].name), advice.ChooseColumns)
	}
	if len(chosen) > options.Limits.Streams {
		return nil, datafile.PastLimit(advice.RaiseStreams, "there are more than %d columns", options.Limits.Streams)
	}
	if len(chosen) == 0 {
		return nil, errors.New("there are no columns")
	}
	return chosen, nil
}

// appendLeaves appends the leaves below node, leaving out of their names the
// levels that only wrap a list, as in "a.list.element".
func appendLeaves(leaves []column, node *parquet.Column, path []string, inherited column) []column {
	only := len(node.Columns()) == 1 && len(path) > 0
	for _, child := range node.Columns() {
		c, childPath := inherited, slices.Clip(path)
		if !only || !child.Repeated() && (!node.Repeated() || node.Name() != "list" && node.Name() != "bag") {
			childPath = append(childPath, child.Name())
		}
		if child.Repeated() {
			c.nested, c.list, c.itemLevel = c.list, true, child.MaxDefinitionLevel()
		}
		if !child.Leaf() {
			leaves = appendLeaves(leaves, child, childPath, c)
			continue
		}
		c.name, c.place = strings.TrimSpace(strings.Join(childPath, ".")), child.Index()
		c.setType(child.Type())
		leaves = append(leaves, c)
	}
	return leaves
}

func (c *column) setType(t parquet.Type) {
	if logical := t.LogicalType(); logical != nil {
		switch annotation := logical.Value.(type) {
		case *format.IntType:
			c.unsigned = !annotation.IsSigned
		case *format.DecimalType:
			c.decimal = annotation
		case *format.Float16Type:
			c.half = true
		}
	}
	switch c.kind = t.Kind(); {
	case c.decimal != nil, c.kind == parquet.Double:
		c.dtype = array.Float64
	case c.half, c.kind == parquet.Float:
		c.dtype = array.Float32
	case c.kind == parquet.Boolean:
		c.dtype = array.Bool
	case c.kind == parquet.Int32 && !c.unsigned:
		c.dtype = array.Int32
	case c.kind == parquet.Int32, c.kind == parquet.Int64, c.kind == parquet.Int96:
		c.dtype = array.Int64
	default:
		c.dtype = array.String
	}
}

func (c *column) stream() data.Stream {
	s := data.Stream{Name: c.name, DType: c.dtype, Timed: c.list}
	if c.nulls && c.dtype != array.String && c.dtype != array.Float32 {
		s.DType = array.Float64
	}
	return s
}

func (c *column) size(v parquet.Value) int64 {
	if c.dtype != array.String {
		return valueBytes
	}
	return stringBytes + int64(len(v.ByteArray()))
}

func (c *column) isMissing(v parquet.Value) bool {
	return v.IsNull() || c.dtype.IsFloat() && c.decimal == nil && math.IsNaN(c.float(v))
}

func (c *column) check(v parquet.Value) error {
	const maxDecimalBytes = 64
	switch {
	case v.IsNull():
	case c.unsigned && c.kind == parquet.Int64 && v.Int64() < 0:
		return errors.Errorf("%d is too large for int64", v.Uint64())
	case c.decimal != nil && c.kind >= parquet.ByteArray && len(v.ByteArray()) > maxDecimalBytes:
		return errors.Errorf("a decimal has more than %d bytes", maxDecimalBytes)
	}
	return nil
}

func (c *column) set(a *array.Array, i int, v parquet.Value) {
	switch {
	case a.DType() == array.String:
		array.Data[string](a)[i] = string(v.ByteArray())
	case a.DType() == array.Int64:
		array.Data[int64](a)[i] = c.integer(v)
	case v.IsNull():
		a.SetFloat(i, math.NaN())
	default:
		a.SetFloat(i, c.float(v))
	}
}

func (c *column) integer(v parquet.Value) int64 {
	switch {
	case c.kind == parquet.Boolean && v.Boolean():
		return 1
	case c.kind == parquet.Int32 && c.unsigned:
		return int64(v.Uint32())
	case c.kind == parquet.Int32:
		return int64(v.Int32())
	case c.kind == parquet.Int96: // a timestamp: nanoseconds into a Julian day
		const unixDay, dayNanoseconds = 2440588, 86400e9
		t := v.Int96()
		return (int64(t[2])-unixDay)*dayNanoseconds + (int64(t[1])<<32 | int64(t[0]))
	}
	return v.Int64()
}

func (c *column) float(v parquet.Value) float64 {
	switch {
	case c.decimal != nil:
		// Through text, so that it is rounded once.
		f, _ := strconv.ParseFloat(c.unscaled(v).String()+"e"+strconv.Itoa(-int(c.decimal.Scale)), 64)
		return f
	case c.half:
		return float64(narrow.FromFloat16(binary.LittleEndian.Uint16(v.ByteArray())))
	case c.kind == parquet.Float:
		return float64(v.Float())
	case c.kind == parquet.Double:
		return v.Double()
	}
	return float64(c.integer(v))
}

// unscaled returns a decimal's digits, which bytes hold in big-endian two's complement.
func (c *column) unscaled(v parquet.Value) *big.Int {
	if c.kind < parquet.ByteArray {
		return big.NewInt(c.integer(v))
	}
	b := v.ByteArray()
	n := new(big.Int).SetBytes(b)
	if len(b) > 0 && b[0] >= 0x80 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(b))))
	}
	return n
}
