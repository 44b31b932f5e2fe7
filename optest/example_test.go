package optest_test

import (
	"fmt"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nodes"
	"github.com/reprise-ml/reprise/optest"
)

// In a test, optest.Check(t, build, inputs...) reports the same error.
func ExampleVerify() {
	mish := func(x *graph.Node) *graph.Node { return nodes.Mul(x, nodes.Tanh(nodes.Softplus(x))) }
	fmt.Println(optest.Verify(mish, optest.Options{}, optest.NewRandom(1).Normal(2, 3)))

	want := []*array.Array{array.Vector(1.0, 3.0)}
	fmt.Println(optest.Verify(nodes.Square, optest.Options{Want: want}, array.Vector(1.0, 2.0)))
	// Output:
	// <nil>
	// optest: against Options.Want: output 0: element 1 of float64[2] is 4, want 3
}
