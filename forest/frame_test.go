package forest_test

import (
	"cmp"
	"encoding/csv"
	"encoding/json"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/forest"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/lists"
)

// predicted gives a model the columns of frames.csv, or else one row.
func predicted(t *testing.T, f *forest.Forest, row ...*array.Array) (*array.Array, error) {
	t.Helper()
	if row == nil {
		var colours []string
		var numbers [2][]float64
		for _, cells := range must(csv.NewReader(strings.NewReader(readText("frames.csv"))).ReadAll())[1:] {
			colours = append(colours, cells[0])
			for i := range numbers {
				numbers[i] = append(numbers[i], must(strconv.ParseFloat(cmp.Or(cells[1+i], "NaN"), 64)))
			}
		}
		row = []*array.Array{array.Vector(colours...), array.Vector(numbers[0]...), array.Vector(numbers[1]...)}
	}
	return reprise.Eval(f.Predict(f.Rows(lists.Map(row, graph.New().Const)...)), nil)
}

func TestPredictionsForAFrameAgreeWithTheLibraries(t *testing.T) {
	var expected map[string][]float64
	if err := json.Unmarshal([]byte(readText("frames.json")), &expected); err != nil || len(expected) == 0 {
		t.Fatalf("frames.json has %d models: %v", len(expected), err)
	}
	for name, want := range expected {
		f := must(forest.ReadFile(filepath.Join("testdata", name)))
		got, err := predicted(t, f)
		if err != nil || !slices.EqualFunc(got.Float64s(), want, func(a, b float64) bool { return math.Abs(a-b) <= 1e-5*(math.Abs(b)+0.01) }) {
			t.Errorf("%s: got %v, %v; want %v", name, got, err, want)
		}
		if differs := strings.Contains(name, "stopped") || strings.Contains(name, "bagged"); differs != (f.Difference() != "") {
			t.Errorf("%s: the difference is %q", name, f.Difference())
		}
		if want := []string{"red", "blue", "grün", "amber"}; !slices.Equal(f.Categories(0), want) || f.Categories(1) != nil {
			t.Errorf("%s: the categories are %q and %q", name, f.Categories(0), f.Categories(1))
		}
	}
}

func TestUnknownCategoriesAreMissingAndCodesStillWork(t *testing.T) {
	f, x := must(forest.ReadFile("testdata/frame_binary.txt")), array.Scalar(0.5)
	for _, same := range [][2][]*array.Array{
		{{array.Scalar("pink"), x, array.Scalar(31.0)}, {array.Scalar(""), x, array.Scalar(math.NaN())}},
		{{array.Scalar[int64](1), x, array.Scalar("2")}, {array.Scalar("blue"), x, array.Scalar[int64](2)}},
	} {
		if got, want := must(predicted(t, f, same[0]...)), must(predicted(t, f, same[1]...)); !got.Equal(want) {
			t.Errorf("%v gives %v, and %v gives %v", same[0], got, same[1], want)
		}
	}
}

func TestCategoriesOfUnknownFeaturesAreRefused(t *testing.T) {
	for _, features := range []string{"0", "0,1,2"} {
		text := strings.Replace(readText("frame_binary.txt"), "[categorical_feature: 0,2]", "[categorical_feature: "+features+"]", 1)
		_, err := predicted(t, must(forest.Read(strings.NewReader(text))))
		wantError(t, err, "does not say for which features")
	}
}

func TestAShortUBJSONFileIsRefused(t *testing.T) {
	whole := readText("frame.ubj")
	for length := 2; length < len(whole); length += 97 {
		_, err := forest.Read(strings.NewReader(whole[:length]))
		wantError(t, err, "cut short")
	}
}
