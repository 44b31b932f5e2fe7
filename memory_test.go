package reprise_test

import (
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unsafe"
	"weak"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nn"
	"github.com/reprise-ml/reprise/nodes"
)

func TestAnIdleProgramKeepsNothing(t *testing.T) {
	x := graph.New().Input("x", array.Float32, 1<<16)
	final, _ := nodes.Scan([]*graph.Node{x}, nil, func(states, _ []*graph.Node) (next, outputs []*graph.Node) {
		return []*graph.Node{nodes.Sin(states[0])}, nil
	}, nodes.ScanOptions{Turns: 3})
	text := x.Graph().Input("text", array.String, 2)
	program, err := reprise.Compile(append(final, nodes.HashBucket(nodes.Flip(text, 0), 5)), reprise.Options{})
	if err != nil {
		t.Fatal(err)
	}
	used := func() []weak.Pointer[byte] {
		in, word := array.Zeros(array.Float32, 1<<16), strings.Repeat("a", 1<<10)
		out, err := program.Run(t.Context(), array.Map{"x": in, "text": array.Vector(word, word)})
		if err != nil {
			t.Fatal(err)
		}
		return []weak.Pointer[byte]{weak.Make(&in.Bytes()[0]), weak.Make(&out[0].Bytes()[0]), weak.Make(unsafe.StringData(word))}
	}()
	runtime.GC()
	for i, memory := range used {
		if memory.Value() != nil {
			t.Errorf("value %d is still alive", i)
		}
	}
	runtime.KeepAlive(program)
}

func TestTheProgramsOfAFuncShareAnArena(t *testing.T) {
	const width, largest = 1 << 10, 1 << 10
	f := reprise.NewFunc(func(in graph.Inputs) []*graph.Node {
		x := in.Get("x")
		return []*graph.Node{nodes.Max(nodes.CumSum(nodes.BroadcastTo(x, x.Dim(0), width), 0))}
	}, reprise.FuncOptions{})
	run := func(rows int) {
		out, err := f.Run(t.Context(), array.Map{"x": array.Must(array.FromSlice(slices.Repeat([]float32{1}, rows), rows, 1))})
		if err != nil || out[0].Float(0) != float64(rows) {
			t.Fatalf("%d rows gave %v and %v", rows, out, err)
		}
	}
	run(1)
	run(largest)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for rows := largest - 10; rows < largest; rows++ {
		run(rows)
	}
	runtime.ReadMemStats(&after)
	if taken := after.TotalAlloc - before.TotalAlloc; taken > 4*width*largest {
		t.Errorf("ten smaller shapes took %d bytes", taken)
	}
}

func TestWhatCannotFitIsAnError(t *testing.T) {
	if strconv.IntSize < 64 {
		t.Skip("such shapes are past the limit of elements")
	}
	const side = 1 << 20
	x := graph.New().Input("x", array.Float64, side)
	square := nodes.Add(nodes.Unsqueeze(x, 1), x)
	for want, output := range map[string]*graph.Node{"float64[1048576 1048576], takes 8.8 TB": nodes.Sum(nodes.CumSum(square, 0)), "outputs do not fit: 8.8 TB": square} {
		program, err := reprise.Compile([]*graph.Node{output}, reprise.Options{})
		if err == nil {
			_, err = program.Run(t.Context(), array.Map{"x": array.Zeros(array.Float64, side)})
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if _, err := array.New(array.Float64, side, side); err == nil || !strings.Contains(err.Error(), "[1048576 1048576]: 8.8 TB") {
		t.Errorf("array.New gave %v", err)
	}
	if _, err := nn.Variables(nn.NewEmbedding(nn.NewRand(1), side, side)); err == nil || !strings.Contains(err.Error(), "4.4 TB") {
		t.Errorf("a layer gave %v", err)
	}
}

func TestNoWeightCopiesSavesTheSecondCopy(t *testing.T) {
	const width, bytes = 1024, 4 << 20
	run := func(rows int, options reprise.Options) (*array.Array, uint64) {
		g := graph.New()
		weight := g.Read(nn.NewLinear(nn.NewRand(1), width, width).Weight)
		program, err := reprise.Compile([]*graph.Node{nodes.MatMul(nodes.Full(g, 1, array.Float32, rows, width), weight)}, options)
		if err != nil {
			t.Fatal(err)
		}
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		out, err := program.Run(t.Context(), nil)
		if err != nil {
			t.Fatal(err)
		}
		runtime.ReadMemStats(&after)
		return out[0], after.TotalAlloc - before.TotalAlloc
	}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1)) // Each thread has its scratch.
	for _, rows := range []int{1, 3, 32} {
		got, without := run(rows, reprise.Options{NoWeightCopies: true})
		want, with := run(rows, reprise.Options{})
		if without >= bytes || with < bytes || !got.Equal(want) {
			t.Errorf("a first run of %d rows allocates %d bytes without copies and %d with them; the results are equal: %v", rows, without, with, got.Equal(want))
		}
	}
}
