package xla_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/testkit/xlatest"
	"github.com/reprise-ml/reprise/nodes"
	"github.com/reprise-ml/reprise/xla"
	"github.com/reprise-ml/reprise/xla/internal/pjrt"
)

// The tests in this file need no arithmetic, so the stand-in for a driver serves them too.

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func hardware(t *testing.T) (*pjrt.Device, []pjrt.Flag) {
	d, flags, err := xla.Hardware(xlatest.Name(t))
	if err != nil {
		t.Fatal(err)
	}
	return d, flags
}

func TestCallsCarryEachTypeThereAndBack(t *testing.T) {
	d, _ := hardware(t)
	for _, dtype := range []array.DType{array.Bool, array.Int8, array.Uint8, array.Int32, array.Int64, array.Float16, array.BFloat16, array.Float32, array.Float64} {
		for _, shape := range []array.Shape{{}, {0, 3}, {5}, {2, 3, 4}, {300, 1000}} {
			sent, got := array.Zeros(dtype, shape...), array.Zeros(dtype, shape...)
			for i := range sent.Size() {
				sent.SetFloat(i, float64((i+1)%7))
			}
			want, buffer := sent.Clone(), must(d.Upload(sent))
			clear(sent.Bytes())
			if err := errors.Join(buffer.Wait(), buffer.Fetch(got)); err != nil || !got.Equal(want) {
				t.Errorf("%v: got %v, want %v: %v", dtype, got, want, err)
			}
			buffer.Release()
		}
	}
}

const addsInPlace = `func.func @main(%a: tensor<4xf32> {tf.aliasing_output = 0 : i32}, %b: tensor<4xf32>) -> tensor<4xf32> {
  %sum = stablehlo.add %a, %b : tensor<4xf32>
  return %sum : tensor<4xf32>
}`

func TestCallsDonateOnlyWhatIsMarked(t *testing.T) {
	d, flags := hardware(t)
	program := must(d.Compile(addsInPlace, flags))
	a, b := must(d.Upload(array.Zeros(array.Float32, 4))), must(d.Upload(array.Zeros(array.Float32, 4)))
	sum := must(program.Start([]*pjrt.Buffer{a, b}, 1))[0]
	if err := sum.Wait(); err != nil || !a.Donated() || b.Donated() || sum.Donated() {
		t.Errorf("donated: %v, %v and %v; %v", a.Donated(), b.Donated(), sum.Donated(), err)
	}
	if err := a.Fetch(array.Zeros(array.Float32, 4)); err == nil {
		t.Error("a donated buffer was read")
	}
}

func TestCallsReturnThePluginsErrors(t *testing.T) {
	d, flags := hardware(t)
	if _, err := d.Compile(strings.Replace(addsInPlace, ".add", ".nothing", 1), flags); err == nil || !strings.Contains(err.Error(), "stablehlo.nothing") {
		t.Errorf("bad text gave %v", err)
	}
	a := must(d.Upload(array.Zeros(array.Float32, 4)))
	if _, err := must(d.Compile(addsInPlace, flags)).Start([]*pjrt.Buffer{a}, 1); err == nil {
		t.Error("a run took too few arguments")
	}
}

// accumulator adds its input to a variable, and returns a number that needs so many bytes on the way.
func accumulator(device reprise.Device, total *graph.Variable, bytes int) *reprise.Program {
	g := graph.New()
	x := g.Input("x", array.Float32, total.Type().Shape...)
	g.Assign(total, nodes.Add(g.Read(total), x))
	table := nodes.Mul(nodes.Unsqueeze(nodes.Range(g, array.Float32, 0, float64(bytes/4/x.Dim(0)), 1), 1), x)
	return must(reprise.Compile([]*graph.Node{nodes.Max(nodes.ArgSort(table, 1, nodes.Ascending))}, reprise.Options{Device: device}))
}

// settlesAt waits for the memory that is freed in the background.
func settlesAt(d *pjrt.Device, limit int) error {
	for range 200 {
		if runtime.GC(); must(d.BytesInUse()) <= limit {
			return nil
		}
		time.Sleep(25 * time.Millisecond)
	}
	return fmt.Errorf("%d bytes are in use, want at most %d", must(d.BytesInUse()), limit)
}

func TestCallsLeakNoMemory(t *testing.T) {
	const length = 1 << 18
	d, _ := hardware(t)
	before, total := must(d.BytesInUse()), graph.ZeroVariable(array.Float32, length)
	program := accumulator(xlatest.Open(t), total, 4*length)
	var runs sync.WaitGroup
	for range 4 {
		runs.Go(func() {
			for range 10 {
				must(program.Run(t.Context(), array.Map{"x": array.Zeros(array.Float32, length)}))
			}
			total.Value()
		})
	}
	runs.Wait()
	// No collection has been waited for: a run frees what it took by itself.
	if taken := must(d.BytesInUse()) - before; taken > 8*4*length {
		t.Errorf("the runs hold %d bytes, and the variable has %d", taken, 4*length)
	}
	runtime.KeepAlive(program)
	if err := settlesAt(d, before+length); err != nil {
		t.Errorf("once the variable is unreachable, %v", err)
	}
}

func TestCallsOutOfMemoryChangeNothing(t *testing.T) {
	if xlatest.Name(t) != "cuda" {
		t.Skip("only a GPU's allocator refuses at once")
	}
	const length = 1 << 10
	device, total, ones := xlatest.Open(t), graph.ZeroVariable(array.Float32, length), array.Map{"x": array.Vector(slices.Repeat([]float32{1}, length)...)}
	small, huge := accumulator(device, total, 4*length), accumulator(device, total, xlatest.TooManyBytes())
	for _, onlyOnDevice := range []bool{false, true} {
		if onlyOnDevice {
			must(small.Run(t.Context(), ones))
		}
		if _, err := huge.Run(t.Context(), ones); !errors.Is(err, xla.ErrOutOfMemory) {
			t.Fatalf("got %v", err)
		}
		// The stand-in adds nothing.
		if got := total.Value().Float(0); got != 0 && (got != 1 || !onlyOnDevice) {
			t.Errorf("the variable is %v", got)
		}
	}
	must(small.Run(t.Context(), ones))
}

// A process can open one GPU, so each rank here is this test again in a process of its own.
func TestCallsGiveEachRankItsOwnGPU(t *testing.T) {
	if !xlatest.IsStandIn() {
		t.Skip("this needs the stand-in's two GPUs")
	}
	const opened = "REPRISE_TEST_OPEN"
	if name := os.Getenv(opened); name != "" {
		device := must(xla.Open(name, xla.Options{Deterministic: true}))
		must(accumulator(device, graph.ZeroVariable(array.Float32, 4), 16).Run(t.Context(), array.Map{"x": array.Zeros(array.Float32, 4)}))
		fmt.Println(device)
		return
	}
	for _, c := range []struct{ rank, name, want string }{
		{"OMPI_COMM_WORLD_LOCAL_RANK=1", "cuda", "cuda:1 ("},
		{"MPI_LOCALRANKID=2", "cuda", "cuda:0 ("},
		{"SLURM_LOCALID=3", "cuda", "cuda:1 ("},
		{"SLURM_LOCALID=1", "cuda:0", "cuda:0 ("},
	} {
		rank := exec.CommandContext(t.Context(), os.Args[0], "-test.run", t.Name())
		rank.Env = append(os.Environ(), c.rank, opened+"="+c.name)
		if out, err := rank.CombinedOutput(); err != nil || !strings.Contains(string(out), c.want) {
			t.Errorf("%+v: got %s: %v", c, out, err)
		}
	}
	xlatest.Open(t)
	for name, want := range map[string]string{"cuda:1": "has opened cuda:0", "cuda:2": "from 0 to 1"} {
		if _, err := xla.Open(name, xla.Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %s", name, err, want)
		}
	}
}
