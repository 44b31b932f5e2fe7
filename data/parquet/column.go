package parquet

import (
	"encoding/binary"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/data/internal/frame"
	"github.com/reprise-ml/reprise/internal/narrow"
)

// The decoded sizes of a number, and of a string apart from its text.
const (
	valueBytes  = 8
	stringBytes = 16
)

// column is a leaf of the file's schema.
type column struct {
	frame.Column
	place      int
	itemLevels []int // for each list around the values, the definition level at which it has an item

	kind     parquet.Kind
	unsigned bool
	half     bool
	decimal  *format.DecimalType
}

func chooseColumns(root *parquet.Column, pandas string, options *frame.Options) ([]column, error) {
	all := appendLeaves(nil, root, nil, column{})
	return frame.Choose(all, func(c *column) *frame.Column { return &c.Column }, pandas, options)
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
			c.Lists, c.itemLevels = c.Lists+1, append(slices.Clip(c.itemLevels), child.MaxDefinitionLevel())
		}
		if !child.Leaf() {
			leaves = appendLeaves(leaves, child, childPath, c)
			continue
		}
		c.Name, c.place = strings.TrimSpace(strings.Join(childPath, ".")), child.Index()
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
		case *format.NullType:
			c.Untyped = true
		case *format.DateType:
			c.Tick = frame.Day
		case *format.TimestampType:
			c.Tick = tickOf(annotation.Unit)
		}
	}
	switch c.kind = t.Kind(); {
	case c.Untyped, c.decimal != nil, c.kind == parquet.Double:
		c.DType = array.Float64
	case c.half, c.kind == parquet.Float:
		c.DType = array.Float32
	case c.kind == parquet.Boolean:
		c.DType = array.Bool
	case c.kind == parquet.Int32 && !c.unsigned:
		c.DType = array.Int32
	case c.kind == parquet.Int96:
		c.DType, c.Tick = array.Int64, time.Nanosecond
	case c.kind == parquet.Int32, c.kind == parquet.Int64:
		c.DType = array.Int64
	default:
		c.DType = array.String
	}
}

func tickOf(unit format.TimeUnit) time.Duration {
	switch unit.Value.(type) {
	case *format.MilliSeconds:
		return time.Millisecond
	case *format.MicroSeconds:
		return time.Microsecond
	}
	return time.Nanosecond
}

// size goes by the stored type, since saved positions rest on the sizes.
func (c *column) size(v parquet.Value) int64 {
	if c.DType != array.String && !c.Untyped {
		return valueBytes
	}
	return stringBytes + int64(len(v.ByteArray()))
}

func (c *column) isMissing(v parquet.Value) bool {
	return v.IsNull() || c.DType.IsFloat() && c.decimal == nil && math.IsNaN(c.float(v))
}

// check refuses a value that cannot be read, and notes one that decides the stream's type.
func (c *column) check(v parquet.Value) error {
	const maxDecimalBytes = 64
	switch {
	case v.IsNull():
	case c.decimal != nil && c.kind >= parquet.ByteArray && len(v.ByteArray()) > maxDecimalBytes:
		return errors.Errorf("a decimal has more than %d bytes", maxDecimalBytes)
	case c.kind == parquet.Int96:
		days, _ := int96Parts(v)
		if days = max(days, -days); days >= math.MaxInt64/int64(frame.Day/time.Microsecond) {
			return errors.New("a date is out of range: it is over 290,000 years away")
		} else if days >= math.MaxInt64/int64(frame.Day) {
			c.Tick = time.Microsecond
		}
	case c.decimal != nil && c.decimal.Scale == 0:
		c.TooLarge = c.TooLarge || c.unscaled(v).BitLen() > frame.ExactBits
	case c.DType == array.Int64 && c.unsigned && c.kind == parquet.Int64:
		c.SeeUnsigned(v.Uint64())
	case c.DType == array.Int64:
		c.See(c.integer(v))
	}
	return nil
}

// int96Parts splits a timestamp, which is a Julian day and the nanoseconds into it.
func int96Parts(v parquet.Value) (daysSince1970, nanoseconds int64) {
	const unixDay = 2440588
	t := v.Int96()
	return int64(int32(t[2])) - unixDay, int64(t[1])<<32 | int64(t[0])
}

func (c *column) text(v parquet.Value) string {
	switch {
	case c.isMissing(v):
		return ""
	case c.DType == array.String:
		return string(v.ByteArray())
	case c.decimal != nil && c.decimal.Scale == 0:
		return c.unscaled(v).String()
	case c.DType.IsFloat():
		return strconv.FormatFloat(c.float(v), 'f', -1, 8*c.DType.Size())
	case c.unsigned:
		return strconv.FormatUint(uint64(c.integer(v)), 10)
	}
	return strconv.FormatInt(c.integer(v), 10)
}

func (c *column) set(a *array.Array, i int, v parquet.Value) {
	switch {
	case a.DType() == array.String:
		array.Data[string](a)[i] = c.text(v)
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
	case c.kind == parquet.Int96:
		days, nanoseconds := int96Parts(v)
		return days*int64(frame.Day/c.Tick) + nanoseconds/int64(c.Tick)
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
