package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/reprise-ml/reprise/examples/shared/clitest"
	"github.com/reprise-ml/reprise/nn"
)

// table writes rows in which the size follows from the width, and the price from the width and the colour.
// The first row has neither.
func table(t *testing.T) string {
	rng := nn.NewRand(1)
	var b strings.Builder
	b.WriteString("colour,width,size,price\nred,1,,NA\n")
	for range 200 {
		colour, width, size := rng.IntN(2), 10*rng.Float64(), "small"
		if width > 6 {
			size = "large"
		}
		fmt.Fprintf(&b, "%s,%.3f,%s,%.0f\n", []string{"red", "blue"}[colour], width, size, 1e6+1e4*width+5e4*float64(colour))
	}
	return clitest.File(t, t.TempDir(), "table.csv", b.String())
}

func TestLearnsAClassAndAQuantity(t *testing.T) {
	path := table(t)
	if accuracy := clitest.Figure(t, clitest.Output(t, run, "-target", "size", "-epochs", "20", path), "accuracy"); accuracy < 0.95 {
		t.Errorf("the accuracy is %v", accuracy)
	}
	// Always guessing the mean is off by about 30,000.
	if miss := clitest.Figure(t, clitest.Output(t, run, path, "-target", "price", "-epochs", "20"), "mean absolute error"); miss > 3000 {
		t.Errorf("the mean absolute error is %v", miss)
	}
}

const stump = `tree
version=v4
num_class=1
num_tree_per_iteration=1
max_feature_idx=0
feature_names=width

Tree=0
num_leaves=2
num_cat=0
split_feature=0
threshold=6
decision_type=2
left_child=-1
right_child=-2
leaf_value=0 0

end of trees
`

func TestLearnsFromAForest(t *testing.T) {
	path, trees := table(t), clitest.File(t, t.TempDir(), "model.txt", stump)
	if accuracy := clitest.Figure(t, clitest.Output(t, run, "-target", "size", "-forest", trees, "-epochs", "20", path), "accuracy"); accuracy != 1 {
		t.Errorf("the accuracy is %v", accuracy)
	}
	clitest.Refuses(t, run, "one of the forest's features", "-target", "width", "-forest", trees, path)
}

func TestLearnsFromAForestOfCategories(t *testing.T) {
	// The tree sends the code 1 left. In the first table that is a word, and in the second the number 7.
	tree := strings.NewReplacer("num_cat=0", "num_cat=1", "threshold=6", "threshold=0", "decision_type=2", "decision_type=1",
		"leaf_value=0 0", "leaf_value=0 0\ncat_boundaries=0 1\ncat_threshold=2", "=width\n", "=shop\nfeature_infos=-1:0:1\n").Replace(stump)
	for categories, rows := range map[string]string{`["north", "south"]`: "north,a\nsouth,b\n", "[5, 7]": "5,a\n7,b\n"} {
		dir := t.TempDir()
		trees := clitest.File(t, dir, "model.txt", tree+"\nparameters:\n[categorical_feature: 0]\nend of parameters\n\npandas_categorical:["+categories+"]\n")
		path := clitest.File(t, dir, "table.csv", "shop,kind\n"+strings.Repeat(rows, 100))
		if accuracy := clitest.Figure(t, clitest.Output(t, run, "-target", "kind", "-forest", trees, "-epochs", "20", path), "accuracy"); accuracy != 1 {
			t.Errorf("with the categories %s, the accuracy is %v", categories, accuracy)
		}
	}
}

func TestCommandLine(t *testing.T) {
	clitest.Helps(t, run)
	clitest.Refuses(t, run, "-target is required", table(t))
	clitest.Refuses(t, run, "weight", "-target", "weight", table(t))
}
