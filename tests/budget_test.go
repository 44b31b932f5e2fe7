package tests

import (
	"testing"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nodes"
)

// leastBudget asks for the impossible, to be told what is possible.
func leastBudget(t *testing.T, outputs []*graph.Node) int {
	t.Helper()
	return leastBudgetWith(t, outputs, reprise.Options{})
}

func leastBudgetWith(t *testing.T, outputs []*graph.Node, options reprise.Options) int {
	t.Helper()
	options.MemoryBudget, options.Verify = 1, true
	_, err := reprise.Compile(outputs, options)
	var refusal *reprise.BudgetError
	if !errors.As(err, &refusal) {
		t.Fatalf("a budget of one byte gave %v", err)
	}
	return refusal.Least
}

func TestBudgetRecomputes(t *testing.T) {
	for name, loss := range map[string]func(*model) *graph.Node{
		"lstm":  func(m *model) *graph.Node { return lstmLoss(m, 64) },
		"scan":  func(m *model) *graph.Node { return scanLoss(m, 200) },
		"u-net": func(m *model) *graph.Node { return squaredError(m, unet(m, m.input(2, 2, 16, 16), 2, 2)) },
		"two blocks": func(m *model) *graph.Node {
			m.SetRandomKey(m.ids(100, 2))
			return squaredError(m, m.wideBlock()(m.wideBlock()(m.input(manyRows, width))))
		},
		"gru with dropout":         func(m *model) *graph.Node { return gruLoss(m, 32) },
		"transformer with dropout": func(m *model) *graph.Node { return transformerLoss(m, 12) },
	} {
		t.Run(name, func(t *testing.T) {
			m := newModel(2, array.Float64)
			outputs := []*graph.Node{descend(m, loss(m))}
			free, least := compiled(t, outputs, reprise.Options{}), leastBudget(t, outputs)
			if 10*least > 7*free.Stats().ArenaBytes {
				t.Errorf("the least budget is %d bytes, of %d without one", least, free.Stats().ArenaBytes)
			}
			for _, budget := range []int{least, (least + free.Stats().ArenaBytes) / 2} {
				tight := compiled(t, outputs, reprise.Options{MemoryBudget: budget})
				if tight.Stats().ArenaBytes > budget {
					t.Errorf("the arena has %d bytes under a budget of %d", tight.Stats().ArenaBytes, budget)
				}
				requireClose(t, tight, m.ran(t, tight), m.ran(t, free), m.rounding())
			}
			if _, err := reprise.Compile(outputs, reprise.Options{MemoryBudget: least - 1}); err == nil {
				t.Errorf("a budget below the least, %d, was met", least)
			}
		})
	}
}

func TestWithoutBatchingABudgetChangesNoBit(t *testing.T) {
	m := newModel(2, array.Float32)
	outputs := []*graph.Node{descend(m, lstmLoss(m, 64))}
	free := compiled(t, outputs, reprise.Options{NoBatching: true})
	tight := compiled(t, outputs, reprise.Options{NoBatching: true, MemoryBudget: free.Stats().ArenaBytes * 3 / 4})
	requireClose(t, tight, m.ran(t, tight), m.ran(t, free), 0)
}

// unet has no repeat, and skips that span most of it.
func unet(m *model, x *graph.Node, channels, depth int) *graph.Node {
	block := func(x *graph.Node) *graph.Node {
		for range 2 {
			x = nodes.Conv(x, m.weight(channels, x.Dim(1), 3, 3), nil, nodes.ConvOptions{Padding: []int{1}})
			x = nodes.SiLU(nodes.GroupNorm(x, 2, nil, nil, nodes.NormOptions{}))
		}
		return x
	}
	if x = block(x); depth == 0 {
		return x
	}
	below := unet(m, nodes.AvgPool(x, nodes.PoolOptions{Size: []int{2}}), 2*channels, depth-1)
	return block(nodes.Concat(1, x, nodes.ConvTranspose(below, m.weight(2*channels, channels, 2, 2), nil, nodes.ConvOptions{Stride: []int{2}})))
}

// chunkedLoss has large logits in each turn, and keeps none.
func chunkedLoss(m *model, chunks, rows, classes int) *graph.Node {
	w := m.weight(4, classes)
	total, _ := nodes.Scan([]*graph.Node{m.zeros()}, []*graph.Node{m.weight(chunks, rows, 4)}, func(sum, chunk []*graph.Node) (next, _ []*graph.Node) {
		return []*graph.Node{nodes.Add(sum[0], nodes.Sum(nodes.LogSumExp(nodes.MatMul(chunk[0], w), 1)))}, nil
	}, nodes.ScanOptions{})
	return total[0]
}

func TestBatchingAddsABoundedAmount(t *testing.T) {
	const bound = 300 << 20
	for _, chunks := range []int{100, 1000, 10_000} {
		m := newModel(1, array.Float32)
		outputs := gradients(m, chunkedLoss(m, chunks, 32, 20_000))
		batched, plain := compiled(t, outputs, reprise.Options{}), compiled(t, outputs, reprise.Options{NoBatching: true})
		if added := batched.Stats().ArenaBytes - plain.Stats().ArenaBytes; added > bound || productsInLoops(batched, chunks) > 0 {
			t.Errorf("with %d chunks, batching adds %d bytes and leaves %d products in loops", chunks, added, productsInLoops(batched, chunks))
		}
	}
}

func TestBudgetShortensBatchedBlocks(t *testing.T) {
	m := newModel(1, array.Float64)
	outputs := gradients(m, chunkedLoss(m, 37, 8, 100))
	free, plain := compiled(t, outputs, reprise.Options{}), compiled(t, outputs, reprise.Options{NoBatching: true})
	half := compiled(t, outputs, reprise.Options{MemoryBudget: free.Stats().ArenaBytes / 2})
	if requireClose(t, half, m.ran(t, half), m.evaluated(t, outputs), m.rounding()); productsInLoops(half, 37) > 0 {
		t.Errorf("half the memory has turned batching off:\n%s", report(t, half))
	}
	if least := leastBudget(t, outputs); least > plain.Stats().ArenaBytes {
		t.Errorf("the least budget is %d bytes, and without batching the program takes %d", least, plain.Stats().ArenaBytes)
	}
}
