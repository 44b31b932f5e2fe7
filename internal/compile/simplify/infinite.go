package simplify

import (
	"math"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/kernel"
	"github.com/reprise-ml/reprise/internal/views"
)

// productForm says how the sums of rows by id are multiplied with a factor.
type productForm string

const (
	tableByRows  productForm = "tableᵀ·sums"
	rowsByTable  productForm = "sumsᵀ·table"
	rowsByWeight productForm = "sums·weight"
)

// infiniteTermsOp mends a product in which rows were summed by id before they were
// multiplied. That hides a NaN: ∞·(2−1) is ∞, and ∞·2 − ∞·1 is not. So the op adds
// each term that has an infinite factor once more, and without one does nothing.
// It takes the product, the factor, the ids, which are known to be valid, and the rows.
var infiniteTermsOp = graph.Register(graph.Op{
	Name:    "infinite_terms",
	Shape:   func(in []graph.Type, _ graph.Attrs) ([]graph.Type, error) { return in[:1], nil },
	InPlace: true,
	Strided: true,
	Prepare: func(c *graph.Call) func(*graph.Call) error {
		if c.Out[0].DType == array.Float64 {
			return addInfiniteTerms[float64]
		}
		return addInfiniteTerms[float32]
	},
})

func addInfiniteTerms[T array.Float](c *graph.Call) error {
	out, factor, rows := views.Matrix[T](c.Out[0], 0), views.Matrix[T](c.In[1], 0), views.Matrix[T](c.In[3], 0)
	if c.Attrs == rowsByTable {
		out.RowStride, out.ColStride = out.ColStride, out.RowStride
	}
	if hasNoGaps := len(factor.Data) <= factor.Rows*factor.Cols; hasNoGaps && float64(kernel.MaxAbs(factor.Data)) <= math.MaxFloat64 {
		return nil
	}
	at := func(m kernel.Matrix[T], i, j int) *T { return &m.Data[i*m.RowStride+j*m.ColStride] }
	for r := range factor.Rows {
		for k := range factor.Cols {
			v := *at(factor, r, k)
			if !math.IsInf(float64(v), 0) {
				continue
			}
			for i := range rows.Rows {
				if c.Attrs == rowsByWeight {
					*at(out, idAt(c.In[2], i, out.Rows), k) += v * *at(rows, i, r)
				} else if idAt(c.In[2], i, factor.Rows) == r {
					for j := range rows.Cols {
						*at(out, k, j) += v * *at(rows, i, j)
					}
				}
			}
		}
	}
	return nil
}

// idAt returns the row, of count, that element i of a vector of ids names.
func idAt(ids graph.View, i, count int) int {
	if ids.DType == array.Int32 {
		return (int(graph.Data[int32](ids)[i*ids.Strides[0]]) + count) % count
	}
	return (int(graph.Data[int64](ids)[i*ids.Strides[0]]) + count) % count
}
