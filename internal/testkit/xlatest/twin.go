package xlatest

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/compile"
	"github.com/reprise-ml/reprise/internal/lists"
	"github.com/reprise-ml/reprise/internal/testkit/near"
)

type comparison struct {
	device reprise.Device

	sync.Mutex
	seen          map[string]bool
	tried, failed int
}

// A twin is a program for the CPU whose first run is tried on the device too.
type twin struct {
	compile.Executable
	*comparison
	graph   *graph.Graph
	outputs []*graph.Node
	options compile.Options
	once    sync.Once
}

func (c *comparison) intercept(g *graph.Graph, outputs []*graph.Node, options compile.Options, code compile.Executable) compile.Executable {
	// Tests count what effects do.
	acts := func(n *graph.Node) bool { return n.Op().Name != "assert" }
	if options.OnDevice || options.CheckFinite || len(outputs) == 0 || slices.ContainsFunc(g.Effects(), acts) {
		return code
	}
	return &twin{Executable: code, comparison: c, graph: g, outputs: outputs, options: options}
}

func (t *twin) Run(ctx context.Context, inputs array.Map, outputs []*array.Array) (err error) {
	ran := false
	t.once.Do(func() { ran, err = true, t.runBoth(ctx, inputs, outputs) })
	if ran {
		return err
	}
	return t.Executable.Run(ctx, inputs, outputs)
}

func (t *twin) runBoth(ctx context.Context, inputs array.Map, outputs []*array.Array) error {
	variables := lists.Map(t.graph.Assignments(), func(a graph.Assignment) *graph.Variable { return a.Variable })
	before, given := graph.Snapshot(variables...), maps.Clone(inputs)
	for name, a := range given {
		if a != nil {
			given[name] = a.Clone() // It may be an output too.
		}
	}
	wantErr := t.Executable.Run(ctx, inputs, outputs)
	if ctx.Err() != nil || wantErr != nil && !errors.As(wantErr, new(*graph.Error)) || !t.isNew(given) {
		return wantErr
	}
	after := graph.Snapshot(variables...)
	_ = graph.Restore(variables, before)
	err := t.compare(ctx, given, variables, slices.Concat(outputs, after), wantErr)
	t.Lock()
	defer t.Unlock()
	if t.tried++; err != nil {
		file, line := t.outputs[0].Source()
		fmt.Printf("--- FAIL on the device: %s:%d: %v: %.1000v\n", file, line, t.outputs[0], err)
		t.failed++
	}
	_ = graph.Restore(variables, after)
	return wantErr
}

// isNew tells programs apart by their nodes, options and inputs.
func (t *twin) isNew(inputs array.Map) bool {
	if IsStandIn() {
		return t.hasNewOp()
	}
	h := sha256.New()
	fmt.Fprint(h, t.options.Mixed, t.options.MemoryBudget > 0)
	for _, n := range graph.Ancestors(slices.Concat(t.outputs, t.graph.Effects())...) {
		name, _ := n.InputName()
		fmt.Fprint(h, n, n.Attrs(), lists.Map(n.Inputs(), (*graph.Node).ID))
		if a := cmp.Or(n.Constant(), inputs[name]); a != nil && a.DType() != array.String {
			h.Write(a.Bytes())
		}
	}
	return t.see(string(h.Sum(nil)))
}

// hasNewOp is enough where programs are only compiled, and slowly: a GPU's compiler may refuse an op in some type.
func (t *twin) hasNewOp() (has bool) {
	for _, n := range graph.Ancestors(t.outputs...) {
		has = t.see(fmt.Sprint(n.Op().Name, n.DType(), n.Shape().Size() == 0)) || has
	}
	return has
}

func (c *comparison) see(key string) (isNew bool) {
	c.Lock()
	defer c.Unlock()
	isNew, c.seen[key] = !c.seen[key], true
	return isNew
}

func (t *twin) compare(ctx context.Context, inputs array.Map, variables []*graph.Variable, want []*array.Array, wantErr error) error {
	options, slack := reprise.Options{Device: t.device, OutputsOnly: t.options.OutputsOnly}, 1.0
	if t.options.Mixed {
		// A sum in another order may round to the next bfloat16, which is up to 2⁻⁷ away: 40 times float32's tolerance.
		options.Precision, slack = reprise.MixedBFloat16, 40
	}
	program, err := reprise.Compile(t.outputs, options)
	if err != nil || IsStandIn() {
		return err
	}
	got, err := program.Run(ctx, inputs)
	switch {
	case wantErr == nil && err != nil:
		return err
	case wantErr != nil && !errors.As(err, new(*graph.Error)):
		return errors.Errorf("got the error %v, want %v", err, wantErr)
	case wantErr != nil:
		want = want[len(t.outputs):]
	}
	return near.All(t.asComputed(append(got, graph.Snapshot(variables...)...)), t.asComputed(want), slack)
}

// asComputed narrows the float64 results of a graph that computes in float32, since they are no more exact than that.
func (t *twin) asComputed(results []*array.Array) []*array.Array {
	if !slices.ContainsFunc(graph.Ancestors(t.outputs...), func(n *graph.Node) bool { return n.DType() == array.Float32 && len(n.Inputs()) > 0 }) {
		return results
	}
	return lists.Map(results, func(a *array.Array) *array.Array {
		if a.DType() == array.Float64 {
			return a.As(array.Float32)
		}
		return a
	})
}
