package nodes_test

import (
	"encoding/hex"
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/autodiff"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/eval"
	"github.com/reprise-ml/reprise/nodes"
	"github.com/reprise-ml/reprise/optest"
)

func conformanceCases[T any](t *testing.T, name string) []T {
	t.Helper()
	dir := os.Getenv("REPRISE_CONFORMANCE")
	if dir == "" {
		t.Skip("REPRISE_CONFORMANCE is not set")
	}
	var file struct{ Cases []T }
	text, err := os.ReadFile(filepath.Join(dir, name))
	if err == nil {
		err = json.Unmarshal(text, &file)
	}
	if err != nil || len(file.Cases) == 0 {
		t.Fatalf("%s has %d cases: %v", name, len(file.Cases), err)
	}
	return file.Cases
}

func TestMergeConformance(t *testing.T) {
	matrix := func(rows [][]float64) *array.Array { return shaped(slices.Concat(rows...), len(rows), len(rows[0])) }
	steps := func(m [][][]float64) *array.Array {
		return array.Must(matrix(slices.Concat(m...)).Reshape(len(m), len(m[0]), len(m[0][0])))
	}
	for _, c := range conformanceCases[struct {
		Lengths          []int64
		Fixed            [][]float64
		Sequence, Output [][][]float64
		GradOutput       [][][]float64 `json:"grad_output"`
		GradFixed        [][]float64   `json:"grad_fixed"`
		GradSequence     [][][]float64 `json:"grad_sequence"`
	}](t, "merge.json") {
		g := graph.New()
		fixed, sequence := target(g, matrix(c.Fixed)), target(g, steps(c.Sequence))
		merged := nodes.SwapAxes(nodes.MergeFixedIntoSequence(fixed, nodes.SwapAxes(sequence, 0, 1), g.Const(array.Vector(c.Lengths...))), 0, 1)
		grads := autodiff.VJP(list(merged), list(g.Const(steps(c.GradOutput))), list(fixed, sequence))
		expectValue(t, merged, steps(c.Output))
		expectValue(t, grads[0], matrix(c.GradFixed))
		expectValue(t, grads[1], steps(c.GradSequence))
	}
}

func TestMerge(t *testing.T) {
	want := shaped([]float64{1, 3, 1, 4, 2, 5, 0, 0}, 2, 2, 2)
	optest.CheckWith(t, nodes.MergeFixedIntoSequence, optest.Options{Want: []*array.Array{want}},
		shaped([]float64{1, 2}, 2, 1), shaped([]float64{3, 4, 5, 6}, 2, 2, 1), array.Vector[int32](2, 1))
	r := optest.NewRandom(1)
	for _, size := range []struct{ t, f, s int }{{0, 2, 1}, {2, 0, 1}, {2, 1, 0}} {
		fixed, sequence := r.Normal(2, size.f), r.Normal(2, size.t, size.s)
		optest.Check(t, nodes.MergeFixedIntoSequence, fixed, sequence, r.Integers(size.t+1, 2))
		optest.Check(t, func(a, b *graph.Node) *graph.Node { return nodes.MergeFixedIntoSequence(a, b, nil) }, fixed, sequence)
	}
	merge := func(rows int, lengths *array.Array) func(*graph.Graph) *graph.Node {
		return func(g *graph.Graph) *graph.Node {
			return nodes.MergeFixedIntoSequence(nodes.Zeros(g, array.Float32, rows, 1), nodes.Zeros(g, array.Float32, 1, 2, 1), g.Const(lengths))
		}
	}
	failures{
		"a length is not in [0, 2]": merge(1, array.Vector[int64](3)),
		"a length is not":           merge(1, array.Vector[int64](-1)),
		"must be 1 integers":        merge(1, array.Vector(1.0)),
		"[B, F] and [B, T, S]":      merge(2, array.Vector[int64](1)),
	}.check(t)
}

type stringsCase struct {
	Shape     []int
	Data, Hex []string
}

func (c stringsCase) array(t *testing.T) *array.Array {
	for _, digits := range c.Hex {
		raw, err := hex.DecodeString(digits)
		if err != nil {
			t.Fatal(err)
		}
		c.Data = append(c.Data, string(raw))
	}
	return shaped(c.Data, c.Shape...)
}

func TestSubstrConformance(t *testing.T) {
	type numbers struct {
		Shape []int
		Data  []json.Number
	}
	operand := func(g *graph.Graph, n numbers, dtype array.DType) *graph.Node {
		values := make([]int64, len(n.Data))
		for i, number := range n.Data {
			var err error
			if values[i], err = json.Number(strings.TrimSuffix(number.String(), ".0")).Int64(); err != nil {
				t.Fatal(err)
			}
		}
		return nodes.Cast(g.Const(shaped(values, n.Shape...)), dtype)
	}
	dtypes := map[string][2]array.DType{
		"int32": {array.Int32, array.Int32}, "int64": {array.Int64, array.Int64},
		"float32 pos": {array.Float32, array.Int32}, "float32 len": {array.Int32, array.Float32},
	}
	units := map[string]nodes.Unit{"BYTE": nodes.Bytes, "UTF8_CHAR": nodes.Characters, "UTF8": nodes.Characters + 1}
	messages := map[string]string{
		"out_of_range": "out of range", "incompatible_shapes": "do not broadcast",
		"pos_len_shape_mismatch": "one shape", "bad_dtype": "one type", "bad_unit": "no unit",
	}
	for _, c := range conformanceCases[struct {
		Name, Unit, Error string
		DTypes            []string
		Input, Expected   stringsCase
		Pos, Len          numbers
	}](t, "substr.json") {
		for _, name := range c.DTypes {
			g := graph.New()
			pos, length := operand(g, c.Pos, dtypes[name][0]), operand(g, c.Len, dtypes[name][1])
			got, err := eval.Run(list(nodes.Substr(g.Const(c.Input.array(t)), pos, length, units[c.Unit])), nil)
			if c.Error == "" && (err != nil || !got[0].Equal(c.Expected.array(t))) {
				t.Errorf("%s in %s: got %v and the error %v, want %v", c.Name, name, got, err, c.Expected)
			}
			if want, known := messages[c.Error]; c.Error != "" && (!known || err == nil || !strings.Contains(err.Error(), want)) {
				t.Errorf("%s in %s: got the error %v, want %s", c.Name, name, err, c.Error)
			}
		}
	}
}

func TestSubstr(t *testing.T) {
	text, pos, length := shaped([]string{"añb€", "\x80\x80xyz"}, 2, 1), array.Vector[int64](1, -2, 4, 0), array.Vector[int64](2, math.MinInt64, math.MaxInt64, 1)
	for unit, want := range map[nodes.Unit][]string{
		nodes.Bytes:      {"ñ", "\x82\xac", "€", "a", "\x80x", "yz", "z", "\x80"},
		nodes.Characters: {"ñb", "b€", "", "a", "xy", "yz", "", "\x80\x80"},
	} {
		optest.CheckWith(t, func(x, pos, length *graph.Node) *graph.Node { return nodes.Substr(x, pos, length, unit) },
			optest.Options{Want: []*array.Array{shaped(want, 2, 4)}}, text, pos, length)
	}
	substr := func(pos, length *array.Array) func(*graph.Graph) *graph.Node {
		return func(g *graph.Graph) *graph.Node {
			return nodes.Substr(g.Const(array.Vector(strings.Repeat("a", 200), strings.Repeat("b", 99))), g.Const(pos), g.Const(length), nodes.Bytes)
		}
	}
	failures{
		`element [1], which has length 99 and starts "` + strings.Repeat("b", 32) + `"`: substr(array.Scalar[int32](100), array.Scalar[int32](1)),

		"pos -9223372036854775808 is out": substr(array.Scalar[int64](math.MinInt64), array.Scalar[int64](1)),
		"one shape and one type":          substr(array.Scalar[int64](0), array.Scalar[int32](1)),
		"int32 or int64":                  substr(array.Scalar(0.0), array.Scalar(1.0)),
		"must hold strings":               func(g *graph.Graph) *graph.Node { return nodes.StringLength(nodes.Zeros(g, array.Uint8), nodes.Bytes) },
		"0 buckets":                       func(g *graph.Graph) *graph.Node { return nodes.HashBucket(g.Const(array.Scalar("")), 0) },
	}.check(t)
}

// Saved models depend on the buckets here, so they must never change.
func TestStringsToIntegers(t *testing.T) {
	vocabulary, err := nodes.NewVocabulary([]string{"héllo", ""})
	if err != nil || vocabulary.Len() != 2 {
		t.Fatal(vocabulary, err)
	}
	optest.CheckWith(t, func(in []*graph.Node) []*graph.Node {
		x := in[0]
		return list(nodes.StringLength(x, nodes.Bytes), nodes.StringLength(x, nodes.Characters), nodes.HashBucket(x, 1000003), nodes.Lookup(x, vocabulary, -1))
	}, optest.Options{Want: []*array.Array{
		array.Vector[int64](0, 1, 6, 6), array.Vector[int64](0, 1, 6, 5), array.Vector[int64](54971, 816165, 503625, 105271), array.Vector[int64](1, -1, -1, 0),
	}}, array.Vector("", "a", "foobar", "héllo"))
	if _, err := nodes.NewVocabulary([]string{"a", "b", "a"}); err == nil || !strings.Contains(err.Error(), "tokens 0 and 2") {
		t.Errorf("a repeated token gave the error %v", err)
	}
}
