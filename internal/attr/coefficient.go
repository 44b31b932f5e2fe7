package attr

import (
	"math"
	"strconv"
)

// Coefficient is a float64 as an attribute: its bits, so that a NaN equals
// itself and 0 differs from −0.
type Coefficient uint64

// CoefficientOf returns the attribute that stands for v.
func CoefficientOf(v float64) Coefficient { return Coefficient(math.Float64bits(v)) }

// Value returns the number.
func (c Coefficient) Value() float64 { return math.Float64frombits(uint64(c)) }

func (c Coefficient) String() string { return strconv.FormatFloat(c.Value(), 'g', -1, 64) }
