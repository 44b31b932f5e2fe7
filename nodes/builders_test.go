package nodes_test

import (
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"runtime"
	"runtime/metrics"
	"slices"
	"strings"
	"testing"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/eval"
	"github.com/reprise-ml/reprise/nodes"
)

// everyBuilder lists the package's functions that build nodes.
var everyBuilder = []any{
	nodes.Abs, nodes.AdaptiveAvgPool, nodes.AdaptiveMaxPool, nodes.Add, nodes.After, nodes.All, nodes.And, nodes.Any, nodes.ArgMax,
	nodes.ArgMin, nodes.ArgSort, nodes.Assert, nodes.Attention, nodes.AvgPool, nodes.BatchNorm, nodes.BatchNormInference, nodes.Bernoulli,
	nodes.BroadcastTo, nodes.Cast, nodes.Categorical, nodes.Ceil, nodes.Checkpoint, nodes.CheckpointN,
	nodes.Chunk, nodes.Clip, nodes.Concat, nodes.Cond, nodes.Conv,
	nodes.ConvTranspose, nodes.Cos, nodes.CrossEntropy, nodes.CumSum, nodes.Div, nodes.DrawFrom, nodes.Dropout, nodes.ELU,
	nodes.Einsum, nodes.Embedding, nodes.EmbeddingBag, nodes.Equal, nodes.Erf, nodes.Exp, nodes.Expm1, nodes.FMod, nodes.Flatten,
	nodes.Flip, nodes.Floor, nodes.Full, nodes.GELU, nodes.GELUTanh, nodes.Gather, nodes.GatherElements, nodes.Greater,
	nodes.GreaterEqual, nodes.GroupNorm, nodes.HardSigmoid, nodes.HardSwish, nodes.HashBucket, nodes.Index, nodes.IsFinite,
	nodes.IsInf, nodes.IsNaN, nodes.KeepDims, nodes.LabelWeights, nodes.LayerNorm, nodes.LeakyReLU, nodes.Less, nodes.LessEqual,
	nodes.Like, nodes.Log, nodes.Log1p, nodes.LogSoftmax, nodes.LogSumExp, nodes.Lookup, nodes.LowerTriangle, nodes.MatMul, nodes.Max,
	nodes.MaxPool, nodes.MaxPoolWithIndices, nodes.Maximum, nodes.Mean, nodes.MergeFixedIntoSequence, nodes.Min, nodes.Minimum,
	nodes.Mod, nodes.MoveAxis, nodes.Mul, nodes.Neg, nodes.Norm, nodes.Normal, nodes.Not, nodes.NotEqual, nodes.OneHot,
	nodes.OnesLike, nodes.Or, nodes.Pad, nodes.Pow, nodes.Prod, nodes.RMSNorm, nodes.Range, nodes.ReLU, nodes.ReLU6, nodes.Reciprocal,
	nodes.Reshape, nodes.Round, nodes.Rsqrt, nodes.Scale, nodes.Scan, nodes.Scatter, nodes.ScatterAdd,
	nodes.ScatterAddElements, nodes.ScatterElements, nodes.Shift, nodes.SiLU, nodes.Sigmoid, nodes.Sign, nodes.Sin,
	nodes.Slice, nodes.SliceAt, nodes.SliceStep, nodes.Softmax, nodes.Softplus, nodes.Sort, nodes.Split, nodes.Sqrt, nodes.Square,
	nodes.Squeeze, nodes.Stack, nodes.StopGradient, nodes.StringLength, nodes.Sub, nodes.Substr, nodes.Sum, nodes.SumTo,
	nodes.SwapAxes, nodes.Tanh, nodes.Tile, nodes.TopK, nodes.Transpose, nodes.Trunc, nodes.Uniform, nodes.Unsqueeze, nodes.UpdateAt,
	nodes.UpperTriangle, nodes.Variance, nodes.Where, nodes.Xor, nodes.Zeros, nodes.ZerosLike,

	nodes.Acos, nodes.Acosh, nodes.Asin, nodes.Asinh, nodes.Atan, nodes.Atan2, nodes.Atanh, nodes.Cosh, nodes.Hypot, nodes.Sinh, nodes.Tan,
	nodes.Digamma, nodes.Erfinv, nodes.Lgamma, nodes.CumLogSumExp, nodes.CumProd, nodes.JointNorm, nodes.SearchSorted,
	nodes.ScatterMax, nodes.ScatterMean, nodes.ScatterMin, nodes.SegmentMax, nodes.SegmentMean, nodes.SegmentMin, nodes.SegmentSoftmax,
	nodes.SegmentSum, nodes.Print, nodes.PrintTo, nodes.Vmap, nodes.While,
}

func builderName(builder any) string {
	return filepath.Ext(runtime.FuncForPC(reflect.ValueOf(builder).Pointer()).Name())[1:]
}

func TestEveryBuilderIsListedAndDocumented(t *testing.T) {
	index, err := os.ReadFile("doc.go")
	if err != nil {
		t.Fatal(err)
	}
	files, _ := filepath.Glob("*.go")
	for _, file := range slices.DeleteFunc(files, func(name string) bool { return strings.HasSuffix(name, "_test.go") }) {
		source, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for _, match := range regexp.MustCompile(`(?m)^func ([A-Z]\w*)\(`).FindAllStringSubmatch(string(source), -1) {
			name := match[1]
			if !strings.HasPrefix(name, "New") && !slices.ContainsFunc(everyBuilder, func(b any) bool { return builderName(b) == name }) {
				t.Errorf("add %s to everyBuilder", name)
			}
			if !strings.Contains(string(index), "["+name+"]") {
				t.Errorf("add %s to its family in doc.go", name)
			}
		}
	}
}

// improviser makes up the arguments of builders.
type improviser struct {
	*rand.Rand
	graph *graph.Graph
	node  func() *graph.Node
	wild  bool // also makes up huge numbers, nil functions and options
}

func oneOf[T any](rng *rand.Rand, choices ...T) T { return choices[rng.IntN(len(choices))] }

func (m improviser) validNode() *graph.Node {
	dtype := oneOf(m.Rand, array.Float32, array.Float32, array.Float32, array.Float32, array.Int64, array.Int64, array.Bool, array.String)
	return m.graph.Const(array.Zeros(dtype, oneOf(m.Rand, nil, []int{0}, []int{2}, []int{2, 2}, []int{2, 0}, []int{2, 2, 2})...))
}

func (m improviser) value(t reflect.Type) reflect.Value {
	v := reflect.New(t).Elem()
	if m.wild && m.makeWild(v) {
		return v
	}
	switch p := v.Addr().Interface().(type) {
	case **graph.Node:
		*p = m.node()
	case **graph.Graph:
		*p = m.graph
	case *[]*graph.Node:
		*p = list(m.node(), m.node())
	case *[]int:
		*p = oneOf(m.Rand, nil, []int{0}, []int{1}, []int{-1}, []int{2, 2}, []int{1, 0}, []int{math.MinInt})
	case *int:
		*p = oneOf(m.Rand, 0, 0, 1, 1, -1, 2, 5, math.MinInt)
	case *float64:
		*p = oneOf(m.Rand, 0, 0.5, 1, -2, math.NaN(), math.Inf(1))
	case *string:
		*p = oneOf(m.Rand, "", "ij,jk", "...,...->...")
	case *array.DType:
		*p = array.DType(m.IntN(9))
	case *func(*graph.Node, ...int) *graph.Node:
		*p = nodes.Sum
	case *func() []*graph.Node:
		*p = func() []*graph.Node { return list(m.validNode()) }
	case *io.Writer:
		*p = io.Discard
	case *func([]*graph.Node) *graph.Node:
		*p = func([]*graph.Node) *graph.Node { return m.graph.Const(array.Scalar(false)) }
	case *func([]*graph.Node) []*graph.Node:
		*p = func(states []*graph.Node) []*graph.Node { return states }
	case *nodes.ScanBody:
		*p = func(states, rows []*graph.Node) (_, _ []*graph.Node) { return states, rows }
	}
	return v
}

// makeWild reports whether it has set v.
func (m improviser) makeWild(v reflect.Value) bool {
	huge := func() int {
		return oneOf(m.Rand, math.MaxInt, math.MaxInt/2+1, math.MaxInt>>24, math.MaxInt32, 1<<21, 1<<20+1)
	}
	switch {
	case v.Kind() == reflect.Struct:
		for field, value := range v.Fields() {
			if field.IsExported() && m.IntN(3) == 0 {
				value.Set(m.value(field.Type))
			}
		}
	case v.Kind() == reflect.Bool:
		v.SetBool(m.IntN(2) == 0)
	case v.Kind() == reflect.Uint8:
		v.SetUint(oneOf[uint64](m.Rand, 0, 1, 1, 1, 2, 3, 255))
	case m.IntN(3) > 0:
		return false
	case v.Kind() == reflect.Int:
		v.SetInt(int64(huge()))
	case v.Kind() == reflect.Float64:
		v.SetFloat(float64(huge()))
	case v.Type() == reflect.TypeFor[[]int]():
		v.Set(reflect.ValueOf(oneOf(m.Rand, []int{huge()}, []int{huge(), huge()}, []int{0, huge()}, []int{1 << 20}, []int{3})))
	case v.Type() == reflect.TypeFor[*graph.Graph]():
		v.Set(reflect.ValueOf(oneOf(m.Rand, nil, &graph.Graph{})))
	default:
		return v.Kind() == reflect.Func || v.Kind() == reflect.Slice // left nil
	}
	return true
}

// call returns the nodes that a builder gives, and its arguments as text.
func (m improviser) call(t *testing.T, builder any) (results []*graph.Node, described string) {
	f := reflect.ValueOf(builder)
	var args []reflect.Value
	for param := range f.Type().Ins() {
		args = append(args, m.value(param))
		described += fmt.Sprintf("%v, ", args[len(args)-1])
	}
	described = builderName(builder) + "(" + strings.TrimSuffix(described, ", ") + ")"
	defer func() {
		if r := recover(); r != nil {
			t.Errorf("%s panicked: %v", described, r)
		}
	}()
	call := f.Call
	if f.Type().IsVariadic() {
		call = f.CallSlice
	}
	for _, result := range call(args) {
		switch result := result.Interface().(type) {
		case *graph.Node:
			results = append(results, result)
		case []*graph.Node:
			results = append(results, result...)
		}
	}
	return results, described
}

func TestEveryBuilderSurvivesNilAndInvalidNodes(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 0))
	for _, builder := range everyBuilder {
		for trial := range 24 {
			m := improviser{Rand: rng, graph: graph.NewWithMode(graph.Training)}
			// A nil node may stand for an optional operand, but never for the first.
			bad, place := (*graph.Node)(nil), trial/2%4
			if trial%2 == 1 {
				bad = nodes.Neg(nil)
			}
			operands := 0
			m.node = func() *graph.Node {
				if operands++; operands-1 == place {
					return bad
				}
				return m.validNode()
			}
			results, call := m.call(t, builder)
			mustFail := place < operands && (bad != nil || place == 0)
			for _, n := range results {
				if n == nil || mustFail && n.Valid() || !n.Valid() && n.Graph().Err() == nil {
					t.Errorf("%s gave %v", call, n)
				}
			}
		}
	}
}

func TestEveryBuilderSurvivesOddArguments(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 0))
	for _, builder := range everyBuilder {
		for range 60 {
			m := improviser{Rand: rng, graph: graph.NewWithMode(graph.Training)}
			m.node = m.validNode
			nodes.DrawFrom(m.graph, nodes.NewRandomKey(1))
			results, call := m.call(t, builder)
			if len(results) == 0 || m.graph.Err() != nil || builderName(builder) == "Print" { // PrintTo runs the same op, quietly.
				continue
			}
			if _, err := eval.Run(results, nil); err != nil && strings.Contains(err.Error(), "panicked") {
				t.Errorf("%s: %v", call, err)
			}
		}
	}
}

// allocatedBy returns about how many bytes f allocates.
func allocatedBy(f func()) uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	before := sample[0].Value.Uint64()
	f()
	metrics.Read(sample)
	return sample[0].Value.Uint64() - before
}

func TestNoBuilderPanicsOrAllocatesMuchOnWildArguments(t *testing.T) {
	const long = 1<<25 + 1
	shapes := [][]int{nil, {0}, {2}, {2, 2}, {2, 2, 2}, {long}, {2, long}, {long, 2}, {0, long}, {1, 2, long}, {1, 2, 2, long}}
	rng := rand.New(rand.NewPCG(3, 0))
	for _, builder := range everyBuilder {
		for range 200 {
			m := improviser{Rand: rng, graph: graph.NewWithMode(graph.Training), wild: true}
			nodes.DrawFrom(m.graph, nodes.NewRandomKey(1))
			m.node = func() *graph.Node {
				dtype := oneOf(rng, array.Float32, array.Float32, array.Float32, array.Int64, array.Bool, array.String)
				return m.graph.Input(fmt.Sprint(rng.Uint64()), dtype, oneOf(rng, shapes...)...)
			}
			var results []*graph.Node
			var call string
			if bytes := allocatedBy(func() { results, call = m.call(t, builder) }); bytes > 16<<20 {
				t.Errorf("%s allocated %d bytes", call, bytes)
			}
			for _, n := range results {
				if n == nil || !n.Valid() && n.Graph().Err() == nil {
					t.Errorf("%s gave %v, and no fault", call, n)
				}
			}
		}
	}
}

func TestPaddedAveragesNeedNoTableAsLongAsTheAxis(t *testing.T) {
	x := graph.New().Input("x", array.Float32, 1, 1, 1<<25)
	var y *graph.Node
	bytes := allocatedBy(func() {
		y = nodes.AvgPool(x, nodes.PoolOptions{Size: []int{3}, Stride: []int{1}, Padding: []int{1}, ExcludePadding: true})
	})
	if bytes > 1<<20 || !y.Type().Equal(x.Type()) {
		t.Errorf("%v took %d bytes", y, bytes)
	}
}
