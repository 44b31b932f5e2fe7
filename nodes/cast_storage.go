package nodes

import (
	"math"
	"unsafe"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/attr"
	"github.com/reprise-ml/reprise/internal/kernel"
	"github.com/reprise-ml/reprise/internal/sealed"
)

// castStorage is Cast where either type is one for storage. The ops convert to
// and from float32 or int32, which hold every value of those types.
func castStorage(x *graph.Node, dtype array.DType) *graph.Node {
	if x.DType() == array.Int8 || dtype == array.Int8 {
		return castInt8(x, dtype)
	}
	if x.DType().IsStorage() {
		return castIfOther(graph.Apply(storageCastOp, array.Float32, x), dtype)
	}
	return graph.Apply(storageCastOp, dtype, castIfOther(x, array.Float32))
}

func castInt8(x *graph.Node, dtype array.DType) *graph.Node {
	if dtype != array.Int8 {
		return castIfOther(graph.Apply(storageCastOp, array.Int32, x), dtype)
	}
	whole := castIfOther(x, array.Int32)
	if attr.IsReal(x.DType()) {
		whole = Clip(whole, Like(whole, math.MinInt8), Like(whole, math.MaxInt8))
	}
	return graph.Apply(storageCastOp, dtype, whole)
}

func castIfOther(x *graph.Node, dtype array.DType) *graph.Node {
	if x.DType() == dtype {
		return x
	}
	return Cast(x, dtype)
}

// storageCasts is indexed by the types of the output and the operand.
var storageCasts = map[[2]array.DType]graph.Row{}

func addStorageCast[D, S uint16 | int8 | int32 | float32](to, from array.DType, loop func(dst []D, a []S)) {
	storageCasts[[2]array.DType{to, from}] = sealed.Open(graph.Row{}).Unary(to, from, func(n int, dst, a, _, _ unsafe.Pointer) {
		loop(unsafe.Slice((*D)(dst), n), unsafe.Slice((*S)(a), n))
	})
}

func convertIntegers[D, S int8 | int32](dst []D, a []S) {
	for i, v := range a {
		dst[i] = D(v)
	}
}

var storageCastOp *graph.Op

func init() {
	addStorageCast(array.BFloat16, array.Float32, kernel.ToBFloat16)
	addStorageCast(array.Float32, array.BFloat16, kernel.FromBFloat16)
	addStorageCast(array.Float16, array.Float32, kernel.ToFloat16)
	addStorageCast(array.Float32, array.Float16, kernel.FromFloat16)
	addStorageCast(array.Int8, array.Int32, convertIntegers[int8, int32])
	addStorageCast(array.Int32, array.Int8, convertIntegers[int32, int8])
	storageCastOp = graph.Register(graph.Op{
		Name: "convert",
		Shape: func(in []graph.Type, attrs graph.Attrs) ([]graph.Type, error) {
			return output(attrs.(array.DType), in[0].Shape)
		},
		Elementwise: func(n *graph.Node) graph.Row { return storageCasts[[2]array.DType{n.DType(), n.Inputs()[0].DType()}] },
		Backward:    byOperand(func(p point) *graph.Node { return Cast(p.g, p.a.DType()) }),
		Infallible:  true,
		Storage:     true,
	})
}
