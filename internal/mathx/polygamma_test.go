package mathx

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/mathext"
)

func TestPolygammaIsAHurwitzZetaFunction(t *testing.T) {
	for n := 1; n <= 4; n++ {
		for _, x := range []float64{1e-3, 0.3, 1, 7.5, 40, 1e5, -0.4, -6.25} {
			want := -math.Pow(-1, float64(n)) * math.Gamma(float64(n+1)) * mathext.Zeta(float64(n+1), x)
			if got := Polygamma(n, x); !(math.Abs(got/want-1) < 1e-12) {
				t.Errorf("Polygamma(%d, %v) is %v, want %v", n, x, got, want)
			}
		}
	}
}

func TestDigammaAtItsEdges(t *testing.T) {
	const euler = 0.5772156649015329
	got := []float64{Polygamma(0, 1), Polygamma(0, 0), Polygamma(0, math.Inf(1)), Polygamma(0, -3), Polygamma(0, math.NaN())}
	if math.Abs(got[0]+euler) > 1e-15 || !math.IsInf(got[1], -1) || !math.IsInf(got[2], 1) || !math.IsNaN(got[3]) || !math.IsNaN(got[4]) {
		t.Errorf("got %v, want −γ, −∞, +∞, NaN and NaN", got)
	}
}
