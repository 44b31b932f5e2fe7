package main

import (
	"bytes"
	"fmt"
	"go/constant"
	"go/format"
	"go/types"
	"maps"
	"slices"
	"strings"

	"github.com/pkg/errors"
	"golang.org/x/tools/go/types/typeutil"
	"golang.org/x/tools/txtar"
)

// render writes the exported declarations of the packages, without bodies, as
// an archive with a section for each package. Unexported and internal types
// that show through those declarations are written too.
func render(public []*types.Package) ([]byte, error) {
	s := sections{}
	for _, pkg := range public {
		s.of(pkg)
		for _, name := range pkg.Scope().Names() {
			if object := pkg.Scope().Lookup(name); object.Exported() {
				s.declare(object)
			}
		}
	}
	archive := txtar.Archive{Comment: []byte("The API that every release keeps. Written by: " + updateHint + "\n\n")}
	for _, path := range slices.Sorted(maps.Keys(s)) {
		source, err := s[path].source()
		if err != nil {
			return nil, errors.Wrap(err, path)
		}
		archive.Files = append(archive.Files, txtar.File{Name: path, Data: append(source, '\n')})
	}
	return txtar.Format(&archive), nil
}

// sections holds the section of each package, by path.
type sections map[string]*section

type section struct {
	all          sections
	pkg          *types.Package
	imports      map[string]bool
	declarations map[string]string
}

func (s sections) of(pkg *types.Package) *section {
	if s[pkg.Path()] == nil {
		s[pkg.Path()] = &section{all: s, pkg: pkg, imports: map[string]bool{}, declarations: map[string]string{}}
	}
	return s[pkg.Path()]
}

// declare adds an object of this module to its section, once.
func (s sections) declare(object types.Object) {
	if object.Pkg() == nil || !ours(object.Pkg().Path()) {
		return
	}
	home, name := s.of(object.Pkg()), object.Name()
	if _, ok := home.declarations[name]; !ok {
		home.declarations[name] = "" // types may refer to themselves
		home.declarations[name] = home.declaration(object)
	}
}

// reach declares the types that t mentions.
func (s sections) reach(t types.Type) {
	switch t := t.(type) {
	case interface {
		Obj() *types.TypeName
		TypeArgs() *types.TypeList
	}: // a defined type or an alias
		if pkg := t.Obj().Pkg(); pkg != nil {
			s.declare(pkg.Scope().Lookup(t.Obj().Name())) // as declared, not as instantiated
		}
		for argument := range t.TypeArgs().Types() {
			s.reach(argument)
		}
	case *types.Map:
		s.reach(t.Key())
		s.reach(t.Elem())
	case interface{ Elem() types.Type }:
		s.reach(t.Elem())
	case *types.Signature:
		for parameter := range t.TypeParams().TypeParams() {
			s.reach(parameter.Constraint())
		}
		s.reach(t.Params())
		s.reach(t.Results())
	case *types.Tuple:
		for v := range t.Variables() {
			s.reach(v.Type())
		}
	case *types.Struct:
		for field := range t.Fields() {
			s.reach(field.Type())
		}
	case *types.Interface:
		for method := range t.ExplicitMethods() {
			s.reach(method.Type())
		}
		for embedded := range t.EmbeddedTypes() {
			s.reach(embedded)
		}
	case *types.Union:
		for term := range t.Terms() {
			s.reach(term.Type())
		}
	}
}

func (s *section) source() ([]byte, error) {
	var text bytes.Buffer
	fmt.Fprintf(&text, "package %s\n", s.pkg.Name())
	for _, path := range slices.Sorted(maps.Keys(s.imports)) {
		fmt.Fprintf(&text, "import %q\n", path)
	}
	for _, name := range slices.Sorted(maps.Keys(s.declarations)) {
		fmt.Fprintln(&text, s.declarations[name])
	}
	source, err := format.Source(text.Bytes())
	return source, errors.WithStack(err)
}

// spell returns t as the section writes it, and provides for what it mentions.
func (s *section) spell(t types.Type) string {
	s.all.reach(t)
	return types.TypeString(t, func(pkg *types.Package) string {
		if pkg == s.pkg {
			return ""
		}
		s.imports[pkg.Path()] = true
		return pkg.Name()
	})
}

func (s *section) declaration(object types.Object) string {
	name := object.Name()
	switch object := object.(type) {
	case *types.Const:
		return s.constant(object)
	case *types.Var:
		return "var " + name + " " + s.spell(object.Type())
	case *types.Func:
		if object.Signature().TypeParams() != nil {
			return "func " + s.signature(object) + " {}" // the type checker insists
		}
		return "func " + s.signature(object)
	}
	if alias, ok := object.Type().(*types.Alias); ok {
		return "type " + s.spell(alias) + " = " + s.spell(alias.Rhs())
	}
	return s.definedType(object.Type().(*types.Named))
}

func (s *section) signature(f *types.Func) string {
	return f.Name() + strings.TrimPrefix(s.spell(f.Type()), "func")
}

func (s *section) constant(c *types.Const) string {
	value := c.Val().ExactString()
	if c.Val().Kind() == constant.Float {
		value = "1.0 * " + value // or a fraction would be read as a division of integers
	}
	if c.Type() == types.Default(c.Type()) {
		return "const " + c.Name() + " " + s.spell(c.Type()) + " = " + value
	}
	return "const " + c.Name() + " = " + value
}

func (s *section) definedType(t *types.Named) string {
	lines := []string{"type " + s.spell(t) + " " + s.underlying(t)}
	for parameter := range t.TypeParams().TypeParams() {
		s.all.reach(parameter.Constraint())
	}
	methods := slices.SortedFunc(t.Methods(), func(a, b *types.Func) int { return strings.Compare(a.Name(), b.Name()) })
	for _, method := range methods {
		if method.Exported() || s.seals(method) {
			lines = append(lines, "func ("+s.spell(method.Signature().Recv().Type())+") "+s.signature(method))
		}
	}
	return strings.Join(lines, "\n")
}

// seals reports whether an exported interface asks for an unexported method.
func (s *section) seals(method *types.Func) bool {
	return slices.ContainsFunc(s.pkg.Scope().Names(), func(name string) bool {
		object := s.pkg.Scope().Lookup(name)
		_, found := types.LookupSelection(object.Type(), false, s.pkg, method.Name())
		return object.Exported() && types.IsInterface(object.Type()) && found
	})
}

// underlying spells the underlying type of t. Of a struct's unexported fields,
// users see only what they promote, and whether they keep it from being compared.
func (s *section) underlying(t *types.Named) string {
	structure, ok := t.Underlying().(*types.Struct)
	if !ok {
		return s.spell(t.Underlying())
	}
	var fields strings.Builder
	incomparable := false
	for field := range structure.Fields() {
		switch {
		case field.Embedded() && (field.Exported() || promotes(field.Type())):
			fmt.Fprintln(&fields, s.spell(field.Type()))
		case field.Exported():
			fmt.Fprintln(&fields, field.Name(), s.spell(field.Type()))
		case !types.Comparable(field.Type()):
			incomparable = true
		}
	}
	if incomparable {
		fields.WriteString("incomparable func()\n")
	}
	if fields.Len() == 0 {
		return "struct{}"
	}
	return "struct {\n" + fields.String() + "}"
}

// promotes reports whether embedding t may give a struct exported fields or methods.
func promotes(t types.Type) bool {
	if pointer, ok := t.Underlying().(*types.Pointer); ok {
		t = pointer.Elem()
	}
	for _, method := range typeutil.IntuitiveMethodSet(t, nil) {
		if method.Obj().Exported() {
			return true
		}
	}
	structure, ok := t.Underlying().(*types.Struct)
	return ok && slices.ContainsFunc(slices.Collect(structure.Fields()), func(field *types.Var) bool {
		return field.Exported() || field.Embedded()
	})
}
