package tests

import (
	"maps"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/reprise-ml/reprise"

// layers is the table of docs/architecture.md in reading order. A package may
// import only earlier ones. A name that ends in /... takes in every package
// below it that no other name does.
var layers = strings.Fields(`
	internal/room internal/narrow array
	internal/errs/...
	internal/lists internal/mathx internal/philox internal/raw internal/sealed internal/lease internal/parallel
	internal/files/atomicfile internal/files/format internal/files/npy internal/files/...
	internal/kernel internal/kernel/...
	graph internal/views internal/attr
	weights
	data/internal/decimal data/internal/digest data/internal/idset data/internal/match data/internal/schema
	data/internal/cells data/internal/dates data/internal/past data/internal/scan
	data/internal/csv data/internal/jsonl data/internal/ctf data/internal/plaintext data/internal/arrayfile
	data/internal/order data/internal/layout
	data data/internal/frame data/images data/parquet data/arrow data/xlsx
	nodes internal/resample nodes/... schedule outline/internal/... outline
	autodiff internal/sparse internal/quantized
	internal/ir internal/eval
	internal/compile/loops internal/compile/... internal/compile
	internal/cpu/fuse internal/cpu/vm internal/cpu/lower internal/cpu
	.
	internal/testkit/near
	nn optim optim/lbfgs forest optest
	train report
	xla/internal/hlo xla/internal/translate xla/internal/... xla
	onnx/internal/... onnx interop/... dist/...
	hub tokenizer/internal/... tokenizer
	pretrained/internal/... pretrained/arch pretrained
	internal/testkit/...
	cmd/reprise/internal/... cmd/...
	examples/shared/... examples/charlm/charmodel examples/tabular/tablemodel examples/...
	bench/... tests`)

// layerOf returns the place of the most exact name that covers pkg, or -1.
func layerOf(pkg string) int {
	if i := slices.Index(layers, pkg); i >= 0 {
		return i
	}
	for slash := len(pkg); slash >= 0; slash = strings.LastIndex(pkg, "/") {
		pkg = pkg[:slash]
		if i := slices.Index(layers, pkg+"/..."); i >= 0 {
			return i
		}
	}
	return -1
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
	dependencies := goList(t)
	for pkg, imports := range dependencies {
		if layerOf(pkg) < 0 {
			t.Errorf("%s has no place in the table of layers", pkg)
		}
		for _, imported := range imports {
			if imported, ours := strings.CutPrefix(imported, "./"); ours && layerOf(imported) > layerOf(pkg) {
				t.Errorf("%s depends on %s, which comes after it", pkg, imported)
			}
		}
	}
	packages := slices.Collect(maps.Keys(dependencies))
	for i, name := range layers {
		if !slices.ContainsFunc(packages, func(pkg string) bool { return layerOf(pkg) == i }) {
			t.Errorf("the table of layers has %s, which names no package", name)
		}
	}
}

// A user copies an example into another module, from which internal packages are out of reach.
func TestExamplesImportNothingInternal(t *testing.T) {
	const format = `{{.ImportPath}} {{join .Imports " "}} {{join .TestImports " "}} {{join .XTestImports " "}}`
	listed := output(t, "", "go", "list", "-f", format, module+"/examples/...")
	if listed == "" {
		t.Fatal("there are no examples")
	}
	for line := range strings.Lines(listed) {
		paths := strings.Fields(line)
		for _, path := range paths {
			if slices.Contains(strings.Split(path, "/"), "internal") {
				t.Errorf("%s is or imports the internal package %s", paths[0], path)
			}
		}
	}
}

// These are all that a program needs to train an MLP on a CSV file, as the README's first one does.
func TestTrainingLinksNoHeavyDependency(t *testing.T) {
	heavy := []string{
		"gorgonia", "protobuf", "parquet", "apache/arrow", "excelize", "gonum", "purego",
		"./tokenizer", "regexp2", "gonja", "./hub", "net/http", "crypto/tls",
	}
	dependencies := goList(t)
	links := func(pkg, part string) bool {
		return slices.ContainsFunc(dependencies[pkg], func(dependency string) bool { return strings.Contains(dependency, part) })
	}
	for _, pkg := range []string{".", "array", "graph", "nodes", "autodiff", "nn", "optim", "data", "train"} {
		if len(dependencies[pkg]) == 0 {
			t.Errorf("there is no package %s", pkg)
		}
		for _, part := range heavy {
			if links(pkg, part) {
				t.Errorf("%s links %s", pkg, part)
			}
		}
	}
	for _, part := range heavy {
		if !slices.ContainsFunc(slices.Collect(maps.Keys(dependencies)), func(pkg string) bool { return links(pkg, part) }) {
			t.Errorf("no package links %s, so the name guards nothing", part)
		}
	}
}
