package reprise

import (
	"fmt"
	"slices"

	"github.com/pkg/errors"
)

// Precision says how the products of a float32 program are computed.
type Precision uint8

const (
	// FullPrecision computes in the types that the graph has.
	FullPrecision Precision = iota

	// MixedBFloat16 has matrix products, convolutions and attention round their
	// operands to bfloat16, and add in float32. Most of the activations that the
	// backward pass needs are kept in bfloat16. Variables, and the arithmetic of
	// every other op, stay float32. [graph.Graph.KeepFullPrecision] exempts a part.
	//
	// A CPU without instructions for bfloat16 rounds alike but gains no speed,
	// which the default logger is told once.
	MixedBFloat16
)

var precisionNames = []string{"f32", "bf16"}

// String returns "f32" or "bf16".
func (p Precision) String() string {
	if int(p) >= len(precisionNames) {
		return fmt.Sprintf("Precision(%d)", uint8(p))
	}
	return precisionNames[p]
}

// Set parses what String returns, which makes a *Precision a flag.Value.
func (p *Precision) Set(name string) error {
	i := slices.Index(precisionNames, name)
	if i < 0 {
		return errors.Errorf("the precision %q is none of %q", name, precisionNames)
	}
	*p = Precision(i)
	return nil
}
