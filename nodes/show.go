package nodes

import (
	"fmt"
	"io"
	"os"
	"strconv"
	"unsafe"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
)

// Print writes a label and the value of x to standard error each time that a run
// gets there, so once in each turn of a loop. It returns x. It is an effect: it
// happens whether or not the result is used, and not again in a backward pass.
func Print(label string, x *graph.Node) *graph.Node { return PrintTo(os.Stderr, label, x) }

// PrintTo is Print to w, with one call of Write for each value. Concurrent runs call it concurrently.
func PrintTo(w io.Writer, label string, x *graph.Node) *graph.Node {
	if w == nil {
		return graph.Fail("print", errors.New("the writer is nil"), x)
	}
	if printed := graph.Apply(printOp, printing{w, label}, StopGradient(x)); !printed.Valid() {
		return printed
	}
	return x
}

type printing struct {
	to    io.Writer
	label string
}

func (p printing) String() string { return strconv.Quote(p.label) }

var printOp = graph.Register(graph.Op{
	Name:    "print",
	Storage: true,
	Effect:  true,
	Shape:   func([]graph.Type, graph.Attrs) ([]graph.Type, error) { return output(array.Bool, array.Shape{0}) },
	Forward: func(c *graph.Call) error {
		p, x := c.Attrs.(printing), c.In[0]
		value := array.Zeros(x.DType, x.Shape...)
		if x.DType == array.String {
			copy(array.Data[string](value), graph.Data[string](x))
		} else {
			copy(value.Bytes(), unsafe.Slice((*byte)(x.Base), x.Bytes()))
		}
		_, err := fmt.Fprintf(p.to, "%s: %v\n", p.label, value)
		return errors.WithStack(err)
	},
})
