package nn_test

import (
	"strings"
	"testing"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/testkit/golden"
	"github.com/reprise-ml/reprise/nn"
	"github.com/reprise-ml/reprise/nodes"
)

func TestCTCAndKLAgreeWithPyTorch(t *testing.T) {
	golden.Run(t, "sequence_losses", map[string]golden.Builder{
		"ctc": golden.One(func(in []*graph.Node) *graph.Node {
			return nn.CTC(in[0], in[1], nn.CTCOptions{Lengths: in[2], LabelLengths: in[3], Blank: 1, ZeroInfinity: true}).Mean()
		}),
		"kl": golden.Binary(func(logits, targets *graph.Node) *graph.Node { return nn.KL(logits, targets, nil).Mean() }),
	})
}

func TestCTCRefusesBadLabelsAndLengths(t *testing.T) {
	for want, c := range map[string]struct{ label, length int64 }{"the blank": {0, 2}, "out of range": {3, 2}, "outside [0, 2]": {1, 3}} {
		g := graph.New()
		labels := g.Const(array.Must(array.FromSlice([]int64{c.label}, 1, 1)))
		loss := nn.CTC(nodes.Zeros(g, array.Float32, 1, 2, 3), labels, nn.CTCOptions{Lengths: g.Const(array.Vector(c.length))})
		program, err := reprise.Compile([]*graph.Node{loss.Mean()}, reprise.Options{})
		if err == nil {
			_, err = program.Run(t.Context(), nil)
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}
