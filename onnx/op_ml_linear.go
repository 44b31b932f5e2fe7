package onnx

import (
	"cmp"
	"math"
	"strings"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nodes"
	"github.com/reprise-ml/reprise/nodes/linalg"
)

func init() {
	const kernel = "coefficients kernel_params kernel_type post_transform rho support_vectors"
	register(classical, table{
		"LinearClassifier": define("X", "classlabels_ints classlabels_strings coefficients intercepts multi_class post_transform", linearClassifier),
		"LinearRegressor":  one("X", "coefficients intercepts post_transform targets", linearRegressor),
		"SVMClassifier":    define("X", kernel+" classlabels_ints classlabels_strings prob_a prob_b vectors_per_class", svmClassifier),
		"SVMRegressor":     one("X", kernel+" n_supports one_class", svmRegressor),
	})
}

// transforms is in the order in which TreeEnsemble numbers them.
var transforms = []string{"NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO", "PROBIT"}

func (n *Node) transform() string { return n.choice("post_transform", transforms...) }

func transformed(scores *graph.Node, transform string) *graph.Node {
	switch isSoftmax := strings.HasPrefix(transform, "SOFTMAX"); {
	case transform == "LOGISTIC":
		return nodes.Sigmoid(scores)
	case transform == "PROBIT":
		return nodes.Scale(nodes.Erfinv(affine(scores, 2, -1)), math.Sqrt2)
	case !isSoftmax || scores.Dim(-1) == 1:
		return scores
	case transform == "SOFTMAX_ZERO":
		scores = nodes.Where(nodes.LessEqual(nodes.Abs(scores), nodes.Like(scores, 1e-7)), nodes.Like(scores, math.Inf(-1)), scores)
	}
	return nodes.Softmax(scores, -1)
}

// classified returns the label of each row's greatest vote, the first of equal ones, and the transformed scores.
func (n *Node) classified(labels, votes, scores *graph.Node) []*graph.Node {
	n.expect(votes.Dim(-1) == labels.Shape().Size(), "there are %d labels for %d classes", labels.Shape().Size(), votes.Dim(-1))
	return []*graph.Node{nodes.Gather(labels, 0, nodes.ArgMax(votes, -1)), cast(transformed(scores, n.transform()), array.Float32)}
}

// bothClasses puts before the score of the second class that of the first, so that they add up to total.
func bothClasses(score *graph.Node, total float64) *graph.Node {
	return nodes.Concat(1, affine(score, -1, total), score)
}

// matrix returns an attribute as so many rows, in the element type of x, which must have as many columns.
func (n *Node) matrix(attribute string, rows int, x *graph.Node) *graph.Node {
	values := n.required(attribute)
	n.expect(x.Rank() == 2 && values.Shape().Size() == rows*x.Dim(1), "%s has %d values, and not %d for each column of %v", attribute, values.Shape().Size(), rows, x.Shape())
	return cast(nodes.Reshape(values, rows, -1), x.DType())
}

func (n *Node) linearScores(targets int) *graph.Node {
	x := asRows(asFloats(n.Input(0)))
	scores := nodes.MatMul(x, nodes.Transpose(n.matrix("coefficients", targets, x)))
	if n.vector("intercepts") == nil {
		return scores
	}
	return nodes.Add(scores, n.matrix("intercepts", 1, scores))
}

func linearRegressor(n *Node) *graph.Node {
	return cast(transformed(n.linearScores(n.count("targets", 1)), n.transform()), array.Float32)
}

func linearClassifier(n *Node) []*graph.Node {
	labels := n.required("classlabels_ints", "classlabels_strings")
	scores := n.linearScores(cmp.Or(len(n.Floats("intercepts")), labels.Shape().Size()))
	if scores.Dim(1) == 1 && labels.Shape().Size() == 2 {
		return []*graph.Node{n.lack("with one score for two classes, on which runtimes disagree")}
	}
	return n.classified(labels, scores, scores)
}

// kernels compares each row with so many support vectors, in float64.
func (n *Node) kernels(count int) *graph.Node {
	x, settings := cast(asRows(n.Input(0)), array.Float64), append(n.Floats("kernel_params"), 0, 0, 0)
	vectors, gamma, offset, degree := n.matrix("support_vectors", count, x), settings[0], settings[1], settings[2]
	products := nodes.MatMul(x, nodes.Transpose(vectors))
	switch n.choice("kernel_type", "LINEAR", "POLY", "RBF", "SIGMOID") {
	case "POLY":
		return pow(affine(products, gamma, offset), nodes.Like(x, degree))
	case "RBF":
		return nodes.Exp(nodes.Scale(squaredDistances(x, vectors), -gamma))
	case "SIGMOID":
		return nodes.Tanh(affine(products, gamma, offset))
	}
	return products
}

func svmRegressor(n *Node) *graph.Node {
	x := cast(asRows(n.Input(0)), array.Float64)
	if n.Int("n_supports", 0) != 0 {
		x = n.kernels(n.count("n_supports", 0))
	}
	scores := nodes.MatMul(x, nodes.Transpose(n.matrix("coefficients", 1, x)))
	scores = nodes.Add(scores, n.matrix("rho", 1, scores))
	if n.flag("one_class") {
		scores = nodes.Where(nodes.Greater(scores, nodes.Like(x, 0)), nodes.Like(x, 1), nodes.Like(x, -1))
	}
	if n.transform() != "NONE" {
		return n.lack("with a post_transform, on which runtimes disagree")
	}
	return cast(scores, array.Float32)
}

// svmClassifier has a machine for each pair of classes, and a positive score is a vote for the first.
func svmClassifier(n *Node) []*graph.Node {
	counts, g := n.Ints("vectors_per_class"), n.Graph()
	if len(counts) < 2 || n.transform() != "NONE" {
		return []*graph.Node{n.lack("without support vectors, or with a post_transform")}
	}
	classes, total := len(counts), 0
	for _, count := range counts {
		total += min(max(count, 0), math.MaxInt32)
	}
	kernels := n.kernels(total)
	coefficients := n.matrix("coefficients", classes-1, kernels)
	if !n.expect(len(n.Floats("rho")) == classes*(classes-1)/2, "rho must have a value for each pair of classes") {
		return nil
	}
	// Column c·(classes−1) + r is what the vectors of class c add with row r of the coefficients.
	sums, weights := nodes.Split(kernels, 1, counts...), nodes.Split(coefficients, 1, counts...)
	for c := range sums {
		sums[c] = nodes.MatMul(sums[c], nodes.Transpose(weights[c]))
	}
	var firsts, seconds []int64
	for i := range int64(classes) {
		for j := i + 1; j < int64(classes); j++ {
			firsts, seconds = append(firsts, i), append(seconds, j)
		}
	}
	first, second, all := g.Const(array.Vector(firsts...)), g.Const(array.Vector(seconds...)), nodes.Concat(1, sums...)
	share := func(class, row *graph.Node) *graph.Node {
		return nodes.Gather(all, 1, nodes.Add(nodes.Scale(class, float64(classes-1)), row))
	}
	scores := nodes.Add(share(first, nodes.Shift(second, -1)), share(second, first))
	scores = nodes.Add(scores, n.matrix("rho", 1, scores))
	winners := nodes.Where(nodes.Greater(scores, nodes.Like(scores, 0)), first, second)
	votes := nodes.ScatterAddElements(nodes.Zeros(g, array.Int64, scores.Dim(0), classes), 1, winners, nodes.OnesLike(winners))
	if n.vector("prob_a") != nil {
		wins := nodes.Sigmoid(nodes.Neg(nodes.Add(nodes.Mul(scores, n.matrix("prob_a", 1, scores)), n.matrix("prob_b", 1, scores))))
		scores = coupled(nodes.Clip(wins, nodes.Like(wins, 1e-7), nodes.Like(wins, 1-1e-7)), first, second, classes)
	} else if classes == 2 {
		scores = bothClasses(scores, 0)
	}
	return n.classified(n.required("classlabels_ints", "classlabels_strings"), votes, scores)
}

// coupled turns the probability that the first class of each pair wins into one for each class, by the second
// method of Wu, Lin and Weng. It stops as early as LIBSVM does, which changes the third digit.
func coupled(wins, first, second *graph.Node, classes int) *graph.Node {
	g, rows, k := wins.Graph(), wins.Dim(0), float64(classes)
	r := nodes.Scatter(nodes.Zeros(g, wins.DType(), rows, classes*classes), 1, nodes.Add(nodes.Scale(first, k), second), wins)
	r = nodes.Reshape(nodes.Scatter(r, 1, nodes.Add(nodes.Scale(second, k), first), affine(wins, -1, 1)), rows, classes, classes)
	identity, diagonal := linalg.Identity(g, wins.DType(), classes), sumOfSquares(r, 1)
	q := nodes.Sub(nodes.Mul(identity, nodes.Unsqueeze(diagonal, 1)), nodes.Mul(r, nodes.SwapAxes(r, 1, 2)))
	residual := func(p *graph.Node) *graph.Node {
		qp := nodes.Sum(nodes.Mul(q, nodes.Unsqueeze(p, 1)), 2)
		return nodes.Sub(nodes.KeepDims(nodes.Sum, nodes.Mul(p, qp), 1), qp)
	}
	unsettled := func(p *graph.Node) *graph.Node {
		return nodes.GreaterEqual(nodes.KeepDims(nodes.Max, nodes.Abs(residual(p)), 1), nodes.Like(p, 0.005/k))
	}
	improveOne := func(p, chosen []*graph.Node) (next, _ []*graph.Node) { //nolint:unparam // It is a nodes.ScanBody.
		raised := nodes.Add(p[0], nodes.Mul(chosen[0], nodes.Div(residual(p[0]), diagonal)))
		return []*graph.Node{nodes.Div(raised, nodes.KeepDims(nodes.Sum, raised, 1))}, nil
	}
	return nodes.While([]*graph.Node{nodes.Full(g, 1/k, wins.DType(), rows, classes), positions(g)}, func(s []*graph.Node) *graph.Node {
		return nodes.And(nodes.Any(unsettled(s[0])), nodes.Less(s[1], nodes.Like(s[1], 100)))
	}, func(s []*graph.Node) []*graph.Node {
		improved, _ := nodes.Scan(s[:1], []*graph.Node{identity}, improveOne, nodes.ScanOptions{})
		return []*graph.Node{nodes.Where(unsettled(s[0]), improved[0], s[0]), nodes.Shift(s[1], 1)}
	}, nodes.WhileOptions{})[0]
}
