package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/pkg/errors"
	"golang.org/x/exp/apidiff"
	"golang.org/x/tools/go/packages"
	"golang.org/x/tools/txtar"
)

const module = "github.com/reprise-ml/reprise"

// unpromised matches the paths of packages that are not for users to import.
var unpromised = regexp.MustCompile(`/(internal|examples|bench|tests|cmd)(/|$)`)

func ours(path string) bool { return strings.HasPrefix(path+"/", module+"/") }

// loadPublic returns the packages that users may import from the module in dir.
func loadPublic(dir string) ([]*types.Package, error) {
	all, err := packages.Load(&packages.Config{Dir: dir, Mode: packages.NeedName}, "./...")
	if err != nil {
		return nil, errors.WithStack(err)
	}
	var paths []string
	for _, pkg := range all {
		if !unpromised.MatchString(pkg.PkgPath) {
			paths = append(paths, pkg.PkgPath)
		}
	}
	return load(dir, paths)
}

func load(dir string, paths []string) ([]*types.Package, error) {
	if len(paths) == 0 {
		return nil, nil
	}
	loaded, err := packages.Load(&packages.Config{Dir: dir, Mode: packages.NeedTypes}, paths...)
	if err != nil {
		return nil, errors.WithStack(err)
	}
	var result []*types.Package
	for _, pkg := range loaded {
		if len(pkg.Errors) > 0 {
			return nil, errors.WithStack(pkg.Errors[0])
		}
		result = append(result, pkg.Types)
	}
	return result, nil
}

// api holds packages by path.
type api map[string]*types.Package

func (a api) module() *apidiff.Module {
	return &apidiff.Module{Path: module, Packages: slices.Collect(maps.Values(a))}
}

// parse type-checks what render wrote. Other modules' packages are found from dir.
func parse(dir string, text []byte) (api, error) {
	c := checker{fset: token.NewFileSet(), files: map[string]*ast.File{}, done: api{}}
	var foreign []string
	for _, section := range txtar.Parse(text).Files {
		file, err := parser.ParseFile(c.fset, section.Name, section.Data, 0)
		if err != nil {
			return nil, errors.WithStack(err)
		}
		c.files[section.Name] = file
		for _, spec := range file.Imports {
			if path := strings.Trim(spec.Path.Value, `"`); !ours(path) {
				foreign = append(foreign, path)
			}
		}
	}
	if len(c.files) == 0 {
		return nil, errors.New("there are no packages")
	}
	loaded, err := load(dir, foreign)
	if err != nil {
		return nil, err
	}
	for _, pkg := range loaded {
		c.done[pkg.Path()] = pkg
	}

	result := api{}
	for path := range c.files {
		if result[path], err = c.Import(path); err != nil {
			return nil, err
		}
	}
	return result, nil
}

// checker is a types.Importer that checks each file when it is first imported.
type checker struct {
	fset  *token.FileSet
	files map[string]*ast.File
	done  api
}

func (c checker) Import(path string) (*types.Package, error) {
	if pkg, ok := c.done[path]; ok {
		return pkg, nil
	}
	file, ok := c.files[path]
	if !ok {
		return nil, errors.Errorf("there is no package %s", path)
	}
	config := types.Config{Importer: c, IgnoreFuncBodies: true}
	pkg, err := config.Check(path, c.fset, []*ast.File{file}, nil)
	if err != nil {
		return nil, errors.WithStack(err)
	}
	c.done[path] = pkg
	return pkg, nil
}
