package nodes

import (
	"unicode/utf8"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
)

// Unit is what the positions and lengths of strings count.
type Unit uint8

const (
	// Bytes may split a character.
	Bytes Unit = iota
	// Characters are those of UTF-8. One starts at offset 0 and at each byte
	// that is not of the form 10xxxxxx; nothing is validated.
	Characters
)

// count returns the length of s.
func (u Unit) count(s string) int {
	if u == Bytes || s == "" {
		return len(s)
	}
	count := 1
	for i := 1; i < len(s); i++ {
		if utf8.RuneStart(s[i]) {
			count++
		}
	}
	return count
}

// offset returns the bytes that the first count units of s take, or all of them.
func (u Unit) offset(s string, count int64) int {
	if u == Bytes || count == 0 {
		return int(min(count, int64(len(s))))
	}
	for i := 1; i < len(s); i++ {
		if utf8.RuneStart(s[i]) {
			if count--; count == 0 {
				return i
			}
		}
	}
	return len(s)
}

// checkStrings refuses an operand that is not text, and a unit that does not exist.
func checkStrings(x graph.Type, attrs graph.Attrs) error {
	if x.DType != array.String {
		return errors.Errorf("the operand must hold strings, not %v", x.DType)
	}
	if unit, ok := attrs.(Unit); ok && unit > Characters {
		return errors.Errorf("there is no unit %d", unit)
	}
	return nil
}

// Substr returns up to length units of each string, from position pos. A
// negative pos counts from the end, and a negative length means the rest. A pos
// outside [−n, n], for a string of n units, fails the run.
//
// Pos and length have one shape and one type, int32 or int64, and broadcast against x.
func Substr(x, pos, length *graph.Node, unit Unit) *graph.Node {
	if !pos.Type().Equal(length.Type()) {
		return graph.Fail("substr", errors.New("pos and length must have one shape and one type"), x, pos, length)
	}
	shape, err := array.Broadcast(x.Shape(), pos.Shape())
	if err != nil {
		return graph.Fail("substr", err, x, pos, length)
	}
	return graph.Apply(substrOp, unit, BroadcastTo(x, shape...), BroadcastTo(pos, shape...), BroadcastTo(length, shape...))
}

var substrOp = graph.Register(graph.Op{
	Name: "substr",
	Shape: func(in []graph.Type, attrs graph.Attrs) ([]graph.Type, error) {
		if dtype := in[1].DType; dtype != array.Int32 && dtype != array.Int64 {
			return nil, errors.Errorf("pos and length must be int32 or int64, not %v", dtype)
		}
		return in[:1], checkStrings(in[0], attrs)
	},
	Forward: func(c *graph.Call) error {
		if c.In[1].DType == array.Int32 {
			return substrings[int32](c)
		}
		return substrings[int64](c)
	},
})

func substrings[T int32 | int64](c *graph.Call) error {
	unit, out := c.Attrs.(Unit), graph.Data[string](c.Out[0])
	positions, lengths := graph.Data[T](c.In[1]), graph.Data[T](c.In[2])
	for i, s := range graph.Data[string](c.In[0]) {
		pos, n := int64(positions[i]), int64(unit.count(s))
		if pos < -n || pos > n {
			return errors.Errorf("pos %d is out of range for element %v, which has length %d and starts %.32q", pos, c.Out[0].Shape.Position(i), n, s)
		}
		if pos < 0 {
			pos += n
		}
		if s = s[unit.offset(s, pos):]; lengths[i] >= 0 {
			s = s[:unit.offset(s, int64(lengths[i]))]
		}
		out[i] = s
	}
	return nil
}

// StringLength returns the length of each string, as int64.
func StringLength(x *graph.Node, unit Unit) *graph.Node { return graph.Apply(stringLengthOp, unit, x) }

var stringLengthOp = registerStringToInt("string_length", func(unit Unit, s string) int64 { return int64(unit.count(s)) })

// registerStringToInt registers an elementwise op whose attribute is of type A.
func registerStringToInt[A comparable](name string, f func(attrs A, s string) int64) *graph.Op {
	return graph.Register(graph.Op{
		Name: name,
		Shape: func(in []graph.Type, attrs graph.Attrs) ([]graph.Type, error) {
			return []graph.Type{{DType: array.Int64, Shape: in[0].Shape}}, checkStrings(in[0], attrs)
		},
		Elementwise: func(n *graph.Node) graph.Row {
			attrs := n.Attrs().(A)
			return graph.Unary(func(dst []int64, x []string) {
				for i, s := range x {
					dst[i] = f(attrs, s)
				}
			})
		},
		Infallible: true,
	})
}
