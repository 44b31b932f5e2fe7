package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// twoClassModel has a tree per class. The first splits on "body mass" at 0.5, and the second on age at 30.
const twoClassModel = `tree
num_tree_per_iteration=2
max_feature_idx=1
feature_names=body_mass age

Tree=0
num_leaves=2
num_cat=0
split_feature=0
threshold=0.5
decision_type=10
left_child=-1
right_child=-2
leaf_value=0.25 -1.5

Tree=1
num_leaves=2
num_cat=0
split_feature=1
threshold=30
decision_type=8
left_child=-2
right_child=-1
leaf_value=3 4

end of trees
`

func TestForest(t *testing.T) {
	const scores = "0.25,4\n-1.5,3\n0.25,3\n"
	for _, test := range []struct {
		rows, flags    string
		code           int
		stdout, stderr string
	}{
		{"0.5,30\n0.75,31\nNaN,\n", "", exitOK, scores, ""},
		{"0.5,30\n0.75,31\nNaN,\n", "-leaves", exitOK, "0,1\n1,0\n0,0\n", ""},
		{"id;Age;Body mass\r\na;30;0,5\r\nb;31;0,75\r\nc;;\r\n", "", exitOK, scores, ""},
		{"x,y,z\n30,1,0.5\n31,1,0.75\n,1,\n", "-columns z,x", exitOK, scores, ""},
		{",\n0.75,31\n\n,\n", "", exitOK, "0.25,3\n-1.5,3\n0.25,3\n", "every value is missing in 2 of the rows"},
		{"NaN,NaN\n0.75,31\n", "", exitOK, "0.25,3\n-1.5,3\n", ""},
		{"0.5,\n0.75,\n", "", exitOK, "0.25,3\n-1.5,3\n", ""},
		{"0.5,30,\n0.75,31,\n", "", exitOK, "0.25,4\n-1.5,3\n", ""},
		{"age,weight\n1,2\n", "", exitFailure, "", `lacks 1 of the model's features, the first of them "body_mass"`},
		{"1,2,3\n4,5,6\n", "", exitFailure, "", "has 3 columns, and the model takes 2"},
		{"age,body_mass\n1,red\n2,blue\n", "", exitFailure, "", `"body_mass" holds text`},
		{"1,2\n", "third.csv", exitUsage, "", "got 3 files"},
	} {
		dir := t.TempDir()
		for name, content := range map[string]string{"model.txt": twoClassModel, "rows.csv": test.rows} {
			if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		args := append([]string{"forest", filepath.Join(dir, "model.txt"), filepath.Join(dir, "rows.csv")}, strings.Fields(test.flags)...)
		if code, stdout, stderr := invoke(t, args...); code != test.code || stdout != test.stdout || !strings.Contains(stderr, test.stderr) {
			t.Errorf("%q with %q: got %d, %q and %q; want %d, %q and %q", test.rows, test.flags, code, stdout, stderr, test.code, test.stdout, test.stderr)
		}
	}
}

func TestForestOnADataFrame(t *testing.T) {
	const dir = "../../forest/testdata/"
	rows := filepath.Join(t.TempDir(), "rows.csv")
	run := func(table string, flags ...string) (stdout, stderr string) {
		if err := os.WriteFile(rows, []byte("colour,x,size\n"+table), 0o600); err != nil {
			t.Fatal(err)
		}
		_, stdout, stderr = invoke(t, append([]string{"forest", dir + "frame_bagged.txt", rows}, flags...)...)
		return stdout, stderr
	}
	named, notes := run("blue,1,2\npink,0,30\n")
	if coded, _ := run("1,1,2\n,0,0\n", "-codes"); named == "" || named != coded {
		t.Errorf("values give %q, and their codes %q", named, coded)
	}
	if !strings.Contains(notes, "averages them; -predict") || !strings.Contains(notes, "1 cells hold a category") {
		t.Errorf("the notes are %q", notes)
	}
	if predicted, notes := run("blue,1,2\n", "-predict"); !regexp.MustCompile(`^(0\.\d+[,\n]){3}$`).MatchString(predicted) || notes != "" {
		t.Errorf("-predict gives %q and %q", predicted, notes)
	}
}
