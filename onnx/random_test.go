package onnx_test

import (
	"errors"
	"math"
	"testing"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/eval"
	"github.com/reprise-ml/reprise/nodes"
	"github.com/reprise-ml/reprise/onnx"
)

const draws = 4000

// randomCases all have a mean of 0.2 and a variance of 0.16.
var randomCases = func() map[string]fields {
	shape := attribute("shape", integer(8, draws))
	normal := append(attribute("mean", float(0.2)), attribute("scale", float(0.4))...)
	uniform := append(attribute("low", float(0.2-0.6928)), attribute("high", float(0.2+0.6928))...)
	return map[string]fields{
		"Bernoulli":         node("y = Bernoulli p"),
		"Multinomial":       node("y = Multinomial logits", attribute("sample_size", integer(3, draws))),
		"RandomNormal":      node("y = RandomNormal", shape, normal),
		"RandomNormalLike":  node("y = RandomNormalLike p", normal, attribute("dtype", integer(3, doubleType))),
		"RandomUniform":     node("y = RandomUniform", shape, uniform),
		"RandomUniformLike": node("y = RandomUniformLike p", uniform),
	}
}()

func TestRandomOperatorsDrawTheirDistributions(t *testing.T) {
	p := array.Zeros(array.Float32, draws)
	for i := range draws {
		p.SetFloat(i, 0.2)
	}
	logits := array.Must(floats(math.Ln2, -math.Ln2).Reshape(1, 2))
	for name, drawn := range randomCases {
		file := modelOf(initializer("p", p), initializer("logits", logits), drawn, output("y"))
		model, err := onnx.Parse(t.Context(), file, onnx.Options{})
		check(t, err)
		if _, err := model.Run(t.Context(), nil); !errors.Is(err, errors.ErrUnsupported) {
			t.Errorf("%s without a key: %v", name, err)
		}
		seeded, err := onnx.Parse(t.Context(), file, onnx.Options{RandomKey: nodes.NewRandomKey(1)})
		check(t, err)
		first, err := seeded.Run(t.Context(), nil)
		check(t, err)
		if second, err := seeded.Run(t.Context(), nil); err != nil || second[0].Equal(first[0]) {
			t.Errorf("%s drew the same numbers twice, or failed: %v", name, err)
		}
		g := graph.New()
		g.SetRandomKey(g.Const(ints(7, 0)))
		y := nodes.Cast(model.Build(g, nil)[0], array.Float64)
		got, err := eval.Run([]*graph.Node{nodes.Mean(y), nodes.Variance(y)}, nil)
		check(t, err)
		if y.Shape().Size() != draws || !(math.Abs(got[0].Float(0)-0.2) < 0.025 && math.Abs(got[1].Float(0)-0.16) < 0.015) {
			t.Errorf("%s drew %v with the mean and the variance %v", name, y.Type(), got)
		}
	}
}
