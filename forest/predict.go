package forest

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nodes"
)

// A prediction says how a library's predict differs from the raw scores.
type prediction struct {
	trees    int // that count, from the first on; 0 means all
	averaged bool
	link     link // nil leaves the scores as they are
}

type link = func(scores *graph.Node) *graph.Node

func softmax(scores *graph.Node) *graph.Node { return nodes.Softmax(scores, -1) }

// Predict maps rows [..., features] to what the model's library predicts, float64
// [..., outputs]. Unlike [Forest.Scores], it stops at the best iteration of a model that
// was stopped early, averages a random forest, and applies the objective's sigmoid,
// softmax or exponential. So a classifier gives probabilities, and not a class.
func (f *Forest) Predict(x *graph.Node) *graph.Node {
	if f == nil {
		return f.Scores(x)
	}
	y := f.sum(x, cmp.Or(f.prediction.trees, f.Trees()))
	if f.prediction.averaged {
		y = nodes.Div(y, nodes.Like(y, float64(max(f.Trees()/f.Outputs(), 1))))
	}
	if f.prediction.link != nil {
		y = f.prediction.link(y)
	}
	return y
}

// Difference tells a person how the trees of Predict differ from those of Scores, or is "".
func (f *Forest) Difference() string {
	switch p := f.prediction; {
	case p.averaged:
		return "raw scores sum the trees of this random forest, and its prediction averages them"
	case p.trees > 0 && p.trees < f.Trees():
		return fmt.Sprintf("raw scores use all %d trees, and the prediction stops at the best iteration, after %d", f.Trees(), p.trees)
	default:
		return ""
	}
}

// xgboostObjective returns the function that turns an objective's base_score into a raw score, and its link.
func xgboostObjective(name string) (toMargin func(float64) float64, _ link, _ error) {
	same := func(margin float64) float64 { return margin }
	switch name {
	case "binary:logistic", "reg:logistic":
		return xgboostLogit, nodes.Sigmoid, nil
	case "count:poisson", "reg:gamma", "reg:tweedie", "survival:cox", "survival:aft":
		return math.Log, nodes.Exp, nil
	case "multi:softmax", "multi:softprob":
		return same, softmax, nil
	case "binary:hinge":
		return same, func(y *graph.Node) *graph.Node { return nodes.Cast(nodes.Greater(y, nodes.Like(y, 0)), y.DType()) }, nil
	case "reg:squarederror", "reg:linear", "reg:squaredlogerror", "reg:pseudohubererror", "reg:absoluteerror", "reg:quantileerror",
		"binary:logitraw", "rank:pairwise", "rank:ndcg", "rank:map":
		return same, nil, nil
	default:
		return nil, nil, errors.Errorf("the objective %.40q is not supported, so the meaning of base_score is unknown", name)
	}
}

// xgboostLogit keeps a probability off 0 and 1, and rounds near those as XGBoost's float32 does.
func xgboostLogit(p float64) float64 {
	const margin = float32(1e-6)
	switch clamped := min(max(float32(p), margin), 1-margin); {
	case !(p >= 0 && p <= 1):
		return math.NaN()
	case p < 0.99:
		return math.Log(float64(clamped) / (1 - float64(clamped)))
	default:
		return -math.Log(float64(float32(1/clamped) - 1))
	}
}

// lightGBMLink takes the header's objective, as in "binary sigmoid:1". A custom one is "".
func lightGBMLink(objective string) link {
	name, settings, _ := strings.Cut(objective, " ")
	switch name {
	case "binary", "multiclassova":
		_, text, _ := strings.Cut(settings, "sigmoid:")
		if slope, err := parseFloat(text); err == nil {
			return func(y *graph.Node) *graph.Node { return nodes.Sigmoid(nodes.Scale(y, slope)) }
		}
	case "multiclass":
		return softmax
	case "cross_entropy":
		return nodes.Sigmoid
	case "cross_entropy_lambda":
		return nodes.Softplus
	case "poisson", "gamma", "tweedie":
		return nodes.Exp
	case "", "custom", "regression", "regression_l1", "huber", "fair", "quantile", "mape", "lambdarank", "rank_xendcg":
		if settings == "sqrt" {
			return func(y *graph.Node) *graph.Node { return nodes.Mul(y, nodes.Abs(y)) }
		}
		return nil
	}
	return func(y *graph.Node) *graph.Node {
		return graph.Fail("Predict", errors.Errorf("the objective %.60q is not supported; Scores gives the raw scores", objective), y)
	}
}
