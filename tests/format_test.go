package tests

import (
	"fmt"
	"go/types"
	"slices"
	"strings"
	"testing"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/data"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nodes"
	"github.com/reprise-ml/reprise/optim"
	"github.com/reprise-ml/reprise/train"
)

// handles have nothing for a user to print. Layers embed a Scope, and would inherit its Format.
var handles = []string{"reprise.Program", "data.Text", "optest.Random", "nn.Scope"}

func TestGrowableStructsHideTheirBlankField(t *testing.T) {
	for _, pkg := range loadAPI(t).packages {
		for _, name := range pkg.Scope().Names() {
			object, isType := pkg.Scope().Lookup(name).(*types.TypeName)
			fields, isStruct := pkg.Scope().Lookup(name).Type().Underlying().(*types.Struct)
			if !isType || !isStruct || !object.Exported() {
				continue
			}
			// pathTo has one step for a type's own method, and more for one that it inherits.
			pathTo := func(method string) []int {
				found, path, _ := types.LookupFieldOrMethod(object.Type(), true, pkg, method)
				if _, isMethod := found.(*types.Func); !isMethod {
					return nil
				}
				return path
			}
			blank := slices.IndexFunc(slices.Collect(fields.Fields()), func(f *types.Var) bool { return strings.HasSuffix(f.Type().String(), "sealed.Growable") })
			switch name = pkg.Name() + "." + name; {
			case blank > 0:
				t.Errorf("the blank field of %s is not its first", name)
			case len(pathTo("Format")) > 1:
				t.Errorf("%s inherits Format, and so prints only a part of itself", name)
			case blank == 0 && pathTo("Format") == nil && pathTo("String") == nil && pathTo("Error") == nil && !slices.Contains(handles, name):
				t.Errorf("%s needs a Format method that calls sealed.Format", name)
			}
		}
	}
}

func TestOptionsAndNodesPrintPlainly(t *testing.T) {
	for want, value := range map[string]any{
		"{MemoryBudget:9 ": reprise.Options{MemoryBudget: 9},
		"Optimizer:{LR:2 ": &train.Config{Optimizer: optim.AdamW{LR: 2}},
		"{FileOptions:{":   data.CSVOptions{},
		"tanh float32[2]":  nodes.Tanh(graph.New().Input("x", array.Float32, 2)),
	} {
		if got := fmt.Sprintf("%+v", value); !strings.Contains(got, want) || strings.Contains(got, "_:") {
			t.Errorf("a %T prints as %s", value, got)
		}
	}
}
