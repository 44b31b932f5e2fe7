package near_test

import (
	"math"
	"testing"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/internal/testkit/near"
)

func TestArray(t *testing.T) {
	nan, inf := math.NaN(), math.Inf(1)
	for _, c := range []struct {
		got, want *array.Array
		same      bool
	}{
		{array.Vector(1+1e-10, -nan, inf), array.Vector(1, nan, inf), true},
		{array.Scalar[float32](1.0001), array.Scalar[float32](1), true},
		{array.Scalar[float32](1.001), array.Scalar[float32](1), false},
		{array.Vector(1+1e-8, inf), array.Vector(1, inf), false},
		{array.Scalar(nan), array.Scalar(1.0), false},
		{array.Scalar(1.0), array.Scalar(nan), false},
		{array.Scalar(1e308), array.Scalar(inf), false},
		{array.Scalar(-inf), array.Scalar(inf), false},
		{array.Scalar[int64](1<<60 + 1), array.Scalar[int64](1 << 60), false},
		{array.Scalar[float32](1), array.Scalar(1.0), false},
		{array.Vector(1.0), array.Scalar(1.0), false},
		{nil, array.Scalar(1.0), false},
	} {
		if err := near.Array(c.got, c.want, 1); (err == nil) != c.same {
			t.Errorf("%v against %v: %v", c.got, c.want, err)
		}
	}
	if near.All(nil, []*array.Array{array.Scalar(1.0)}, 1) == nil {
		t.Error("lists of different lengths passed")
	}
}
