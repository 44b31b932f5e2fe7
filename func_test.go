package reprise_test

import (
	"fmt"
	"log/slog"
	"runtime"
	"strings"
	"testing"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nodes"
)

func TestFuncCompilesOncePerShape(t *testing.T) {
	var log strings.Builder
	builds := 0
	count := reprise.NewFunc(func(in graph.Inputs) []*graph.Node {
		builds++
		return []*graph.Node{nodes.Sum(nodes.OnesLike(in.Get("x")))}
	}, reprise.FuncOptions{CacheSize: 2, Logger: slog.New(slog.NewTextHandler(&log, nil))})
	for _, c := range []struct{ length, builds, warnings int }{
		{1, 1, 0}, {2, 2, 0}, {1, 2, 0}, {3, 3, 0}, {1, 3, 0}, {2, 4, 1}, {4, 5, 1}, {5, 6, 1},
	} {
		out, err := count.Run(t.Context(), array.Map{"x": array.Zeros(array.Float32, c.length)})
		if err != nil {
			t.Fatal(err)
		}
		wantValues(t, out[0], float64(c.length))
		if warnings := strings.Count(log.String(), "keeps being compiled"); builds != c.builds || warnings != c.warnings {
			t.Errorf("after %+v: %d builds and %d warnings", c, builds, warnings)
		}
	}
}

func TestFuncReportsItsBuilder(t *testing.T) {
	for want, build := range map[string]func(graph.Inputs) []*graph.Node{
		`no input named "y", only ["x"]`: func(in graph.Inputs) []*graph.Node { return make([]*graph.Node, in.Get("y").Shape()[0]) },
		"panicked: no":                   func(graph.Inputs) []*graph.Node { panic("no") },
		"another graph":                  func(graph.Inputs) []*graph.Node { return []*graph.Node{nodes.Zeros(graph.New(), array.Bool)} },
		"nothing to compute":             func(graph.Inputs) []*graph.Node { return nil },
	} {
		_, err := reprise.NewFunc(build, reprise.FuncOptions{}).Run(t.Context(), array.Map{"x": array.Scalar(1.0)})
		wantError(t, err, want)
	}
}

func TestAPanicInABuilderNamesItsLine(t *testing.T) {
	var missing *struct{ bias *graph.Node }
	_, file, line, _ := runtime.Caller(0)
	f := reprise.NewFunc(func(graph.Inputs) []*graph.Node { return []*graph.Node{missing.bias} }, reprise.FuncOptions{})
	_, err := f.Run(t.Context(), nil)
	if want := fmt.Sprintf("%s:%d: the function that builds the graph panicked", file, line+1); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("the error is %v, want %q", err, want)
	}
}
