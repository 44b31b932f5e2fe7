package vision_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/lists"
	"github.com/reprise-ml/reprise/nodes"
	"github.com/reprise-ml/reprise/nodes/vision"
)

// augmented returns the pixels of 400 changed copies of an image.
func augmented(t *testing.T, mode graph.Mode, options vision.AugmentOptions, pixels []float64, shape ...int) [][]float64 {
	t.Helper()
	g := graph.NewWithMode(mode)
	g.SetRandomKey(g.Const(array.Vector[int64](1, 2)))
	copies := nodes.BroadcastTo(g.Const(array.Must(array.FromSlice(pixels, shape...))), append([]int{400}, shape...)...)
	got, err := reprise.Eval(vision.Augment(copies, options), nil)
	if err != nil {
		t.Fatal(err)
	}
	return slices.Collect(slices.Chunk(got.Float64s(), len(pixels)))
}

func TestAugmentMakesEveryShiftAndFlip(t *testing.T) {
	for _, c := range []struct {
		mode    graph.Mode
		options vision.AugmentOptions
		want    string
	}{
		{graph.Training, vision.AugmentOptions{Flip: true}, "[[1 2 3 4] [2 1 4 3]]"},
		{graph.Training, vision.AugmentOptions{Shift: 1}, "[[0 0 0 1] [0 0 1 2] [0 0 2 0] [0 1 0 3] [0 3 0 0] [1 2 3 4] [2 0 4 0] [3 4 0 0] [4 0 0 0]]"},
		{graph.Training, vision.AugmentOptions{MinArea: 1}, "[[1 2 3 4]]"},
		{graph.Evaluation, vision.AugmentOptions{Shift: 1, Flip: true, Contrast: 1}, "[[1 2 3 4]]"},
	} {
		all := augmented(t, c.mode, c.options, []float64{1, 2, 3, 4}, 1, 2, 2)
		if slices.SortFunc(all, slices.Compare); fmt.Sprint(slices.CompactFunc(all, slices.Equal)) != c.want {
			t.Errorf("%+v does not give %s", c.options, c.want)
		}
	}
}

func TestAugmentScalesWithinItsBounds(t *testing.T) {
	ramp := []float64{0, 1, 2, 3, 4, 5, 6, 7}
	for _, c := range []struct {
		options   vision.AugmentOptions
		shape     []int
		low, high float64 // of the step between the middle elements
	}{
		{vision.AugmentOptions{MinArea: 0.25}, []int{1, 1, 8}, 0.5, 1},
		{vision.AugmentOptions{Brightness: 0.2}, []int{1, 1, 8}, 0.8, 1.2},
		{vision.AugmentOptions{Contrast: 0.4}, []int{1, 8, 1}, 0.6, 1.4},
		{vision.AugmentOptions{Saturation: 0.3}, []int{8, 1, 1}, 0.7, 1.3},
		{vision.AugmentOptions{Saturation: 0.3}, []int{1, 1, 8}, 1, 1},
	} {
		steps := lists.Map(augmented(t, graph.Training, c.options, ramp, c.shape...), func(image []float64) float64 { return image[4] - image[3] })
		if low, high := slices.Min(steps), slices.Max(steps); low < c.low-1e-9 || low > c.low+0.02 || high > c.high+1e-9 || high < c.high-0.02 {
			t.Errorf("%+v scales by %v to %v, want %v to %v", c.options, low, high, c.low, c.high)
		}
	}
}
