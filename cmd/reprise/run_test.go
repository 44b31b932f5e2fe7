package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/eval"
	"github.com/reprise-ml/reprise/internal/testkit/near"
	"github.com/reprise-ml/reprise/nodes"
	"github.com/reprise-ml/reprise/outline"
	"github.com/reprise-ml/reprise/weights"
)

const modelsDir = "../../onnx/testdata/"

// exportedInput writes the input of an exported model as a .npy file, and returns PyTorch's answers too.
func exportedInput(t *testing.T, model string) (path string, answers array.Map) {
	t.Helper()
	file, err := weights.ReadFile(modelsDir + model + ".safetensors")
	if err != nil {
		t.Fatal(err)
	}
	path = filepath.Join(t.TempDir(), "x=1.npy")
	if err := weights.WriteNPYFile(path, file.Arrays["x"]); err != nil {
		t.Fatal(err)
	}
	return path, file.Arrays
}

func TestRunWritesOutputsAndGradients(t *testing.T) {
	input, answers := exportedInput(t, "convnet")
	dir := filepath.Join(t.TempDir(), "new", "results")
	code, stdout, stderr := invoke(t, "run", "-grad", modelsDir+"convnet.onnx", "-in", "x="+input, "-out", dir)
	if code != exitOK || !strings.Contains(stdout, `"y" float32[3 3]`) {
		t.Fatalf("exit %d, stdout %q, stderr %q", code, stdout, stderr)
	}
	y, err := weights.ReadNPYFile(filepath.Join(dir, "output_0.npy"))
	if err != nil {
		t.Fatal(err)
	}
	if err := near.Array(y, answers["y"], 1); err != nil {
		t.Error(err)
	}
	gradients, err := weights.ReadFile(filepath.Join(dir, gradientsFile))
	if err != nil {
		t.Fatal(err)
	}
	// Each of the 3 rows adds the bias once.
	if got := gradients.Arrays["head.bias"]; !got.Equal(array.Vector[float32](3, 3, 3)) {
		t.Errorf("the gradient of the bias is %v", got)
	}
	for _, name := range []string{"x", "stem.0.weight", "stem.1.running_var"} {
		if gradients.Arrays[name] == nil {
			t.Errorf("%s has no gradient", name)
		}
	}
}

func TestGradientsAreOfTheFloatsThatTheOutputDependsOn(t *testing.T) {
	g := graph.New()
	x, threshold, count := g.Input("x", array.Float32), g.Input("threshold", array.Float32), g.Input("count", array.Int64)
	g.Input("unused", array.Float32)
	names, gradients := gradientsOf(nodes.Where(nodes.Greater(x, threshold), nodes.Square(x), nodes.Cast(count, array.Float32)))
	got, err := eval.Run(gradients, array.Map{"x": array.Scalar[float32](3), "threshold": array.Scalar[float32](1), "count": array.Scalar[int64](5)})
	if err != nil || !slices.Equal(names, []string{"x", "threshold"}) || got[0].Float(0) != 6 || got[1].Float(0) != 0 {
		t.Errorf("got %v for %v, and the error %v", got, names, err)
	}
	if gradientsOf(count); g.Err() == nil {
		t.Error("an output of integers was differentiated")
	}
}

func TestModelCommandsExplainFaults(t *testing.T) {
	input, _ := exportedInput(t, "mlp")
	dir := filepath.Join(t.TempDir(), "results")
	words := strings.NewReplacer("MLP", modelsDir+"mlp.onnx", "GPT", modelsDir+"gpt.onnx", "INPUT", input, "DIR", dir)
	for _, test := range []struct {
		args string
		code int
		want string
	}{
		{"run MLP -in x=INPUT", exitUsage, "-out"},
		{"run MLP -in INPUT.npy -in x -out DIR", exitUsage, "name of an input"},
		{"run MLP -in x=INPUT -in x=INPUT -out DIR", exitUsage, "given twice"},
		{"run MLP -out DIR", exitFailure, `mlp.onnx: onnx: the input "x" is missing; the model takes [x float32[batch 6]]`},
		{"run MLP -in z=INPUT -out DIR", exitFailure, `no input "z"`},
		{"run MLP -in x=MLP -out DIR", exitFailure, `input "x"`},
		{"run GPT -in x=INPUT -out DIR -grad", exitFailure, "takes x int64[batch length], and is given float32[5 6]"},
		{"run INPUT -out DIR", exitFailure, "not a valid ONNX model"},
		{"outline GPT -shape x=2,many", exitUsage, "list of lengths"},
		{"outline GPT -shape z=2,3", exitUsage, "not one of the inputs"},
		{"schedule GPT -shape x=2", exitFailure, "is given int64[2]"},
		{"schedule testdata/heads.json -shape x=2", exitUsage, "for a model"},
	} {
		args := strings.Fields(test.args)
		for i := range args {
			args[i] = words.Replace(args[i])
		}
		if code, _, stderr := invoke(t, args...); code != test.code || !strings.Contains(stderr, test.want) {
			t.Errorf("%s: exit %d, stderr %q; want %d and %q", test.args, code, stderr, test.code, test.want)
		}
	}
	if _, err := os.Stat(dir); err == nil {
		t.Error("a failed run made its folder")
	}
}

func TestOutlineFindsTheBlocksOfTransformers(t *testing.T) {
	for _, test := range []struct {
		model, shape string
		blocks       int
	}{{"gpt", "x=2,6", 3}, {"gpt_folded", "x=2,6", 2}, {"encoder", "x=2,5,8", 2}, {"gpt", "", 3}} {
		args := []string{modelsDir + test.model + ".onnx", "-json"}
		if test.shape != "" {
			args = append(args, "-shape", test.shape)
		}
		var scheduled struct{ Order []int }
		var outlined struct{ Matches []outline.Match }
		for command, into := range map[string]any{"schedule": &scheduled, "outline": &outlined} {
			code, stdout, stderr := invoke(t, append([]string{command}, args...)...)
			if err := json.Unmarshal([]byte(stdout), into); code != exitOK || err != nil || (stderr == "") != (test.shape != "") {
				t.Fatalf("%s %v: exit %d, %v, stderr %q", command, args, code, err, stderr)
			}
		}
		block, ops := outlined.Matches[0], len(scheduled.Order)
		const aroundBlocks = 10 // the embeddings, the last norm and the head
		if len(block.Starts) != test.blocks || block.Length*test.blocks < ops-aroundBlocks {
			t.Errorf("%s: the longest match in %d ops is %v, want %d blocks", test.model, ops, block, test.blocks)
		}
	}
}
