package vision_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/testkit/golden"
	"github.com/reprise-ml/reprise/nodes/vision"
)

func resize(options vision.ResizeOptions, size ...int) golden.Builder {
	return golden.Unary(func(x *graph.Node) *graph.Node { return vision.Resize(x, size, options) })
}

func sample(mode vision.Mode, options vision.GridOptions) golden.Builder {
	return golden.Binary(func(x, grid *graph.Node) *graph.Node { return vision.GridSample(x, grid, mode, options) })
}

func TestAgreesWithPyTorch(t *testing.T) {
	builders := map[string]golden.Builder{
		"resize nearest-exact false false": resize(vision.ResizeOptions{Mode: vision.NearestExact}, 3, 7),

		"resize_line":   resize(vision.ResizeOptions{Mode: vision.Linear, AlignCorners: true}, 1),
		"resize_volume": resize(vision.ResizeOptions{Mode: vision.Linear}, 3, 2, 1),
		"grid_volume":   sample(vision.Linear, vision.GridOptions{}),
		"shuffle":       golden.Unary(func(x *graph.Node) *graph.Node { return vision.PixelShuffle(x, 2) }),
		"unshuffle":     golden.Unary(func(x *graph.Node) *graph.Node { return vision.PixelUnshuffle(x, 2) }),
	}
	for name, mode := range map[string]vision.Mode{"nearest": vision.Nearest, "bilinear": vision.Linear, "bicubic": vision.Cubic} {
		for _, align := range []bool{false, true} {
			for _, antialias := range []bool{false, true} {
				if mode != vision.Nearest || !align && !antialias {
					builders[fmt.Sprintf("resize %s %t %t", name, align, antialias)] = resize(vision.ResizeOptions{Mode: mode, AlignCorners: align, Antialias: antialias}, 3, 7)
				}
			}
			for padding, outside := range map[string]vision.Padding{"zeros": vision.PadZeros, "border": vision.PadBorder, "reflection": vision.PadReflect} {
				builders[fmt.Sprintf("grid %s %s %t", name, padding, align)] = sample(mode, vision.GridOptions{Padding: outside, AlignCorners: align})
			}
		}
	}
	golden.Run(t, "vision", builders)
}

func TestFaultsNameTheirCause(t *testing.T) {
	for want, f := range map[string]golden.Builder{
		"positive lengths":       resize(vision.ResizeOptions{}, 0, 2),
		"need the mode Linear":   resize(vision.ResizeOptions{Antialias: true}, 2, 2),
		"Cast the image":         resize(vision.ResizeOptions{Mode: vision.Linear}, 2, 2),
		"memory":                 resize(vision.ResizeOptions{}, 1<<50, 2),
		"a coordinate for each":  sample(vision.Linear, vision.GridOptions{}),
		"multiple of the square": golden.Unary(func(x *graph.Node) *graph.Node { return vision.PixelShuffle(x, 2) }),
		"must be multiples of":   golden.Unary(func(x *graph.Node) *graph.Node { return vision.PixelUnshuffle(x, 2) }),
	} {
		g := graph.New()
		x := g.Input("x", array.Uint8, 1, 3, 5, 5)
		if f([]*graph.Node{x, x}); g.Err() == nil || !strings.Contains(g.Err().Error(), want) {
			t.Errorf("got %v, want an error with %q", g.Err(), want)
		}
	}
}

func ExampleResize() {
	image := graph.New().Const(array.Must(array.FromSlice([]float32{0, 4, 8, 12}, 2, 2)))
	larger, _ := reprise.Eval(vision.Resize(image, []int{3, 3}, vision.ResizeOptions{Mode: vision.Linear, AlignCorners: true}), nil)
	fmt.Println(larger)
	// Output:
	// float32[3 3]
	// [[ 0  2  4]
	//  [ 4  6  8]
	//  [ 8 10 12]]
}
