package onnx

import (
	"math"
	"slices"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/mathx"
	"github.com/reprise-ml/reprise/nodes"
	"github.com/reprise-ml/reprise/onnx/internal/proto"
)

// classical is the domain of the operators that scikit-learn's models are written with.
const classical = "ai.onnx.ml"

func init() {
	register(classical, table{
		"ArrayFeatureExtractor": one("X Y", "", extractFeatures),
		"Binarizer":             one("X", "threshold", binarize).withoutGradient(),
		"CategoryMapper":        one("X", "cats_int64s cats_strings default_int64 default_string", mapCategories).withoutGradient(),
		"FeatureVectorizer":     one("X*", "inputdimensions", joinFeatures),
		"Imputer":               one("X", "imputed_value_floats imputed_value_int64s replaced_value_float replaced_value_int64", impute),
		"LabelEncoder": one("X", "default_float default_int64 default_string default_tensor keys_floats keys_int64s keys_strings keys_tensor "+
			"values_floats values_int64s values_strings values_tensor", encodeLabels).from(2).withoutGradient().giving(encodedType),
		"Normalizer":    one("X", "norm", normalizeRows),
		"OneHotEncoder": one("X", "cats_int64s cats_strings zeros", encodeOneHot).withoutGradient(),
		"Scaler":        one("X", "offset scale", standardize),
		"ZipMap":        one("X", "classlabels_int64s classlabels_strings", func(n *Node) *graph.Node { return asRows(n.Input(0)) }),
	})
}

// vector returns the values of the one attribute among some that the node has, or nil if it has none.
func (n *Node) vector(attributes ...string) (values *array.Array) {
	for _, name := range attributes {
		var found *array.Array
		switch a := n.step.attributes[name]; {
		case a == nil:
		case a.Tensor != nil:
			found = n.Array(name)
		case len(a.Ints) > 0:
			found = array.Vector(mathx.As[int64](a.Ints)...)
		case len(a.Floats) > 0:
			found = array.Vector(mathx.As[float32](a.Floats)...)
		case len(a.Texts) > 0:
			found = array.Vector(a.Texts...)
		}
		if found != nil && n.expect(values == nil && found.Rank() == 1, "only one of %q may be given, as a list", attributes) {
			values = found
		}
	}
	return values
}

// numbers is vector for attributes that hold numbers.
func (n *Node) numbers(attributes ...string) []float64 {
	if a := n.vector(attributes...); a != nil && n.expect(a.DType() != array.String, "%s must hold numbers", attributes[0]) {
		return a.Float64s()
	}
	return nil
}

// required is vector for attributes of which one must be there, as a constant.
func (n *Node) required(attributes ...string) *graph.Node {
	if a := n.vector(attributes...); a != nil {
		return n.Graph().Const(a)
	}
	return n.failf("one of the attributes %q must have values", attributes)
}

// asRows sees a vector as one row.
func asRows(x *graph.Node) *graph.Node {
	if x.Rank() == 1 {
		return nodes.Unsqueeze(x, 0)
	}
	return x
}

// asFloats leaves floats as they are, and makes other numbers float32.
func asFloats(x *graph.Node) *graph.Node {
	if x.DType().IsFloat() {
		return x
	}
	return cast(x, array.Float32)
}

// perFeature checks that there is one value for all features of x, or one for each, and gives them its type.
func (n *Node) perFeature(x, values *graph.Node) *graph.Node {
	count := values.Shape().Size()
	n.expect(count == 1 || count == x.Dim(-1), "the model has %d features, and the rows have %d", count, x.Dim(-1))
	return cast(values, x.DType())
}

func extractFeatures(n *Node) *graph.Node {
	x, indices := asRows(n.Input(0)), n.Input(1)
	return nodes.Gather(x, -1, inRange(nodes.Reshape(indices, indices.Shape().Size()), x.Dim(-1)))
}

func binarize(n *Node) *graph.Node {
	x := asFloats(n.Input(0))
	return cast(nodes.Greater(x, nodes.Like(x, n.Float("threshold", 0))), n.Input(0).DType())
}

func joinFeatures(n *Node) *graph.Node {
	widths := n.Ints("inputdimensions")
	if !n.expect(len(widths) == len(n.in) && slices.Min(widths) >= 0, "inputdimensions must have a length for each input") {
		return nil
	}
	parts := make([]*graph.Node, len(widths))
	for i, width := range widths {
		parts[i] = withLength(nodes.Flatten(asRows(cast(n.Input(i), array.Float32)), 1), -1, width)
	}
	return nodes.Concat(1, parts...)
}

func impute(n *Node) *graph.Node {
	x := n.Input(0)
	replaced := n.Graph().Const(array.Scalar(int64(n.Int("replaced_value_int64", 0))))
	if x.DType().IsFloat() {
		replaced = nodes.Like(x, n.Float("replaced_value_float", 0))
	}
	return nodes.Where(same(x, cast(replaced, x.DType())), n.perFeature(x, n.required("imputed_value_floats", "imputed_value_int64s")), x)
}

// same is Equal for which NaN equals NaN.
func same(a, b *graph.Node) *graph.Node {
	if !a.DType().IsFloat() {
		return nodes.Equal(a, b)
	}
	return nodes.Or(nodes.Equal(a, b), nodes.And(nodes.IsNaN(a), nodes.IsNaN(b)))
}

func standardize(n *Node) *graph.Node {
	x := asFloats(n.Input(0))
	return cast(nodes.Mul(nodes.Sub(x, n.perFeature(x, n.required("offset"))), n.perFeature(x, n.required("scale"))), array.Float32)
}

func normalizeRows(n *Node) *graph.Node {
	x := cast(n.Input(0), array.Float32)
	norm := map[string]reduction{"MAX": nodes.Max, "L1": sumOfMagnitudes, "L2": nodes.Norm}[n.choice("norm", "MAX", "L1", "L2")]
	return nodes.Div(x, nonzero(nodes.KeepDims(norm, x, -1)))
}

// find returns the last position of each element of x among constant keys, or else their number.
func (n *Node) find(x, keys *graph.Node) *graph.Node {
	g, count := n.Graph(), keys.Shape().Size()
	if !n.expect(keys.DType() == x.DType(), "the keys are %v, and the input is %v", keys.DType(), x.DType()) {
		return nodes.Zeros(g, array.Int64, x.Shape()...)
	}
	if x.DType() == array.String {
		var words []string
		var places []int64
		all := array.Data[string](keys.Constant())
		for i, last := range lastPlaces(all) {
			if int(last) == i {
				words, places = append(words, all[i]), append(places, last)
			}
		}
		vocabulary, _ := nodes.NewVocabulary(words) // They do not repeat.
		return nodes.Gather(g.Const(array.Vector(append(places, int64(count))...)), 0, nodes.Lookup(x, vocabulary, len(words)))
	}
	order := nodes.ArgSort(keys, 0, nodes.Ascending)
	sorted := []*graph.Node{order, nodes.Gather(keys, 0, order)}
	n.builder.folder.compute(sorted) // so that no run has to sort
	at := nodes.Shift(nodes.SearchSorted(sorted[1], x, nodes.SideRight), -1)
	return nodes.Where(same(nodes.Gather(sorted[1], 0, at), x), nodes.Gather(sorted[0], 0, at), nodes.Like(at, float64(count)))
}

// translate replaces the keys in input 0 by their values, and anything else by the default.
func (n *Node) translate(keys, values *graph.Node) *graph.Node {
	var otherwise *array.Array
	switch dtype := values.DType(); {
	case n.Has("default_tensor"):
		otherwise = n.Array("default_tensor")
	case dtype == array.String:
		otherwise = array.Scalar(n.Text("default_string", "_Unused"))
	case dtype.IsFloat():
		otherwise = array.Scalar(n.Float("default_float", math.Copysign(0, -1)))
	default:
		otherwise = array.Scalar(int64(n.Int("default_int64", -1)))
	}
	if !n.expect(keys.Shape().Equal(values.Shape()), "there must be as many keys as values") {
		return nil
	}
	last := cast(nodes.Reshape(n.Graph().Const(otherwise), 1), values.DType())
	return nodes.Gather(nodes.Concat(0, values, last), 0, n.find(n.Input(0), keys))
}

func encodeLabels(n *Node) *graph.Node {
	values := n.required("values_floats", "values_int64s", "values_strings", "values_tensor")
	return n.translate(n.required("keys_floats", "keys_int64s", "keys_strings", "keys_tensor"), n.builder.widened(values))
}

// encodedType is 0 for the lists, whose types are those that they are computed in.
func encodedType(n *Node, _ int) proto.DataType {
	if a := n.step.attributes["values_tensor"]; a != nil && a.Tensor != nil {
		return a.Tensor.Type
	}
	return 0
}

func mapCategories(n *Node) *graph.Node {
	words, codes := n.required("cats_strings"), n.required("cats_int64s")
	if n.Input(0).DType() == array.String {
		return n.translate(words, codes)
	}
	return n.translate(codes, words)
}

func encodeOneHot(n *Node) *graph.Node {
	x, categories := n.Input(0), n.required("cats_int64s", "cats_strings")
	if x.DType() != array.String {
		x = cast(x, array.Int64)
	}
	place, count := n.find(x, categories), categories.Shape().Size()
	if n.Int("zeros", 1) == 0 {
		nodes.Assert(nodes.Less(place, nodes.Like(place, float64(count))), "OneHotEncoder: a value is not among the categories that it was fitted on")
	}
	return cast(nodes.Equal(nodes.Unsqueeze(place, -1), along(n.Graph(), count, 0)), array.Float32)
}
