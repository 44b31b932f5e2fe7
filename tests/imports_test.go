package tests

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/reprise-ml/reprise"

// layers is the table of docs/architecture.md in reading order. A package may
// depend only on earlier ones. One that is not listed takes the place of its
// nearest listed parent. An internal one that has none serves its importers,
// and is held to their places.
var layers = strings.Fields(`
	array
	internal/parallel internal/kernel internal/strided
	graph
	weights data
	nodes
	schedule outline
	autodiff
	internal/eval internal/fuse internal/vm internal/lower internal/compile
	.
	nn optim forest optest
	train report
	onnx interop dist
	cmd examples bench tests`)

func layerOf(pkg string) int {
	for {
		if i := slices.Index(layers, pkg); i >= 0 {
			return i
		}
		slash := strings.LastIndex(pkg, "/")
		if slash < 0 {
			return -1
		}
		pkg = pkg[:slash]
	}
}

// goList returns the dependencies of each package of the module, by paths relative to it.
func goList(t *testing.T) map[string][]string {
	t.Helper()
	out, err := exec.CommandContext(t.Context(), "go", "list", "-f", `{{.ImportPath}} {{join .Deps " "}}`, module+"/...").Output()
	if err != nil {
		t.Fatal(err)
	}
	lists := map[string][]string{}
	for line := range strings.Lines(strings.NewReplacer(module+"/", "./", module, "./.").Replace(string(out))) {
		fields := strings.Fields(line)
		lists[strings.TrimPrefix(fields[0], "./")] = fields[1:]
	}
	return lists
}

func TestPackagesImportOnlyEarlierLayers(t *testing.T) {
	for pkg, imports := range goList(t) {
		if layerOf(pkg) < 0 {
			if !strings.HasPrefix(pkg, "internal/") {
				t.Errorf("%s has no place in the table of layers", pkg)
			}
			continue
		}
		for _, imported := range imports {
			if imported, ours := strings.CutPrefix(imported, "./"); ours && layerOf(imported) > layerOf(pkg) {
				t.Errorf("%s depends on %s, which comes after it", pkg, imported)
			}
		}
	}
}

func TestTrainingLinksNoHeavyDependency(t *testing.T) {
	dependencies := goList(t)
	for _, pkg := range []string{".", "nodes", "nn", "optim", "data", "train"} {
		if len(dependencies[pkg]) == 0 {
			t.Errorf("there is no package %s", pkg)
		}
		for _, dependency := range dependencies[pkg] {
			for _, heavy := range []string{"gorgonia", "protobuf", "parquet", "gonum", "purego"} {
				if strings.Contains(dependency, heavy) {
					t.Errorf("%s links %s", pkg, dependency)
				}
			}
		}
	}
}
