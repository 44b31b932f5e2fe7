package arrow

import (
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	arrays "github.com/apache/arrow-go/v18/arrow/array"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/data/internal/frame"
)

// The decoded sizes of a number, and of a string apart from its text.
const (
	valueBytes  = 8
	stringBytes = 16
)

// value is an element. Its column's type says which field holds it.
type value struct {
	missing bool
	integer int64
	float   float64
	text    string // also the digits of a whole decimal, or of an integer beyond int64
}

func whole[T ~int8 | ~int16 | ~int32 | ~int64 | ~uint8 | ~uint16 | ~uint32](n T) value {
	return value{integer: int64(n), float: float64(n)}
}

func floating(f float64) value { return value{float: f, missing: math.IsNaN(f)} }

// decimal goes through text, so that it is rounded once.
func decimal(a arrow.Array, unscaled *big.Int) (v value) {
	scale, digits := a.DataType().(arrow.DecimalType).GetScale(), unscaled.String()
	if v.float, _ = strconv.ParseFloat(digits+"e"+strconv.Itoa(-int(scale)), 64); scale == 0 && unscaled.BitLen() > frame.ExactBits {
		v.text = digits
	}
	return v
}

func valueAt(a arrow.Array, i int) value {
	switch a := a.(type) {
	case *arrays.Float64:
		return floating(a.Value(i))
	case *arrays.Float32:
		return floating(float64(a.Value(i)))
	case *arrays.Float16:
		return floating(float64(a.Value(i).Float32()))
	case *arrays.Int64:
		return whole(a.Value(i))
	case *arrays.Int32:
		return whole(a.Value(i))
	case *arrays.Int16:
		return whole(a.Value(i))
	case *arrays.Int8:
		return whole(a.Value(i))
	case *arrays.Uint64:
		if n := a.Value(i); n > math.MaxInt64 {
			return value{text: strconv.FormatUint(n, 10)}
		}
		return whole(int64(a.Value(i)))
	case *arrays.Uint32:
		return whole(a.Value(i))
	case *arrays.Uint16:
		return whole(a.Value(i))
	case *arrays.Uint8:
		return whole(a.Value(i))
	case *arrays.Date32:
		return whole(a.Value(i))
	case *arrays.Date64:
		return whole(a.Value(i))
	case *arrays.Timestamp:
		return whole(a.Value(i))
	case *arrays.Time32:
		return whole(a.Value(i))
	case *arrays.Time64:
		return whole(a.Value(i))
	case *arrays.Duration:
		return whole(a.Value(i))
	case *arrays.Decimal32:
		return decimal(a, big.NewInt(int64(a.Value(i))))
	case *arrays.Decimal64:
		return decimal(a, big.NewInt(int64(a.Value(i))))
	case *arrays.Decimal128:
		return decimal(a, a.Value(i).BigInt())
	case *arrays.Decimal256:
		return decimal(a, a.Value(i).BigInt())
	case *arrays.Boolean:
		if a.Value(i) {
			return whole(int64(1))
		}
	case interface{ Value(int) string }:
		return value{text: a.Value(i)}
	case interface{ Value(int) []byte }:
		return value{text: string(a.Value(i))}
	}
	return value{}
}

// see takes note of what decides the stream's type.
func (c *column) see(v value) {
	c.Gaps = c.Gaps || v.missing
	c.TooLarge = c.TooLarge || c.DType != array.String && v.text != ""
	c.See(v.integer)
}

func (c *column) size(v value) int64 {
	if c.DType != array.String {
		return valueBytes
	}
	return stringBytes + int64(len(v.text))
}

func (c *column) set(a *array.Array, i int, v value) {
	switch {
	case a.DType() == array.String:
		array.Data[string](a)[i] = c.text(v)
	case a.DType() == array.Int64:
		array.Data[int64](a)[i] = v.integer
	case v.missing:
		a.SetFloat(i, math.NaN())
	default:
		a.SetFloat(i, v.float)
	}
}

func (c *column) text(v value) string {
	switch {
	case v.missing || v.text != "" || c.DType == array.String:
		return strings.Clone(v.text) // which lay in the batch's memory
	case c.DType.IsFloat():
		return strconv.FormatFloat(v.float, 'f', -1, 8*c.DType.Size())
	}
	return strconv.FormatInt(v.integer, 10)
}
