package jinja

import (
	"encoding/json"
	"slices"
	"strings"
	"unicode"

	"github.com/nikolalohinski/gonja/v2/builtins"
	"github.com/nikolalohinski/gonja/v2/exec"
	"github.com/pkg/errors"
)

// None is Python's None, which gonja does not tell from an undefined value.
const None none = 0

// none is of a kind that gonja counts as false, and as nothing else.
type none complex64

func (none) String() string               { return "None" }
func (none) MarshalJSON() ([]byte, error) { return []byte("null"), nil }

// These are gonja's own, but for those that give other results than Jinja.
var (
	filters = exec.NewFilterSet(map[string]exec.FilterFunction{}).Update(builtins.Filters).
		Update(exec.NewFilterSet(map[string]exec.FilterFunction{"tojson": toJSON, "reverse": reverse, "trim": trim}))

	tests = exec.NewTestSet(map[string]exec.TestFunction{}).Update(builtins.Tests).Update(exec.NewTestSet(map[string]exec.TestFunction{
		"none":     test(func(v *exec.Value) bool { return !v.IsNil() && v.Interface() == any(None) }),
		"false":    test(func(v *exec.Value) bool { return v.IsBool() && !v.Bool() }),
		"sequence": test(func(v *exec.Value) bool { return v.IsList() || v.IsString() || v.IsDict() }),
	}))

	methods = func() exec.Methods {
		m := builtins.Methods
		m.Str = replacing(m.Str, stringMethods, map[string]exec.Method[string]{
			"strip": strip(strings.TrimFunc), "lstrip": strip(strings.TrimLeftFunc), "rstrip": strip(strings.TrimRightFunc),
			"split": split, "replace": replace,
		})
		m.Dict = replacing(m.Dict, "items keys values pop update copy setdefault", map[string]exec.Method[map[string]any]{"get": get})
		return m
	}()
)

const stringMethods = `capitalize casefold center count endswith expandtabs find format isalnum isalpha isascii isdecimal isdigit
	islower isnumeric isspace istitle isupper join ljust lower partition removeprefix removesuffix rfind rjust
	rpartition rsplit splitlines startswith swapcase title upper zfill`

// replacing adds the named methods of a set to ours. A set can be neither changed nor listed.
func replacing[T any](set *exec.MethodSet[T], names string, ours map[string]exec.Method[T]) *exec.MethodSet[T] {
	for name := range strings.FieldsSeq(names) {
		if method, ok := set.Get(name); ok {
			ours[name] = method
		}
	}
	return exec.NewMethodSet(ours)
}

func test(is func(*exec.Value) bool) exec.TestFunction {
	return func(_ *exec.Context, v *exec.Value, _ *exec.VarArgs) (bool, error) { return is(v), nil }
}

func get(dict map[string]any, _ *exec.Value, arguments *exec.VarArgs) (any, error) {
	if value, ok := dict[arguments.First().String()]; ok {
		return value, nil
	} else if len(arguments.Args) > 1 {
		return arguments.Args[1].Interface(), nil
	}
	return None, nil
}

func strip(cut func(string, func(rune) bool) string) exec.Method[string] {
	return func(s string, _ *exec.Value, arguments *exec.VarArgs) (any, error) {
		if set := arguments.First(); set.IsString() {
			return cut(s, func(r rune) bool { return strings.ContainsRune(set.String(), r) }), nil
		}
		return cut(s, isSpace), nil
	}
}

// isSpace is Python's, which counts the four separators of ASCII.
func isSpace(r rune) bool { return unicode.IsSpace(r) || '\x1c' <= r && r <= '\x1f' }

func trim(e *exec.Evaluator, in *exec.Value, arguments *exec.VarArgs) *exec.Value {
	if !in.IsError() && len(arguments.Args)+len(arguments.KwArgs) == 0 {
		return exec.AsValue(strings.TrimFunc(in.String(), isSpace))
	}
	ofSet, _ := builtins.Filters.Get("trim")
	return ofSet(e, in, arguments)
}

func replace(s string, self *exec.Value, arguments *exec.VarArgs) (any, error) {
	if len(arguments.Args) == 2 && len(arguments.KwArgs) == 0 {
		return strings.ReplaceAll(s, arguments.Args[0].String(), arguments.Args[1].String()), nil
	}
	counted, _ := builtins.Methods.Str.Get("replace")
	return counted(s, self, arguments)
}

func split(s string, self *exec.Value, arguments *exec.VarArgs) (any, error) {
	if len(arguments.Args)+len(arguments.KwArgs) == 0 {
		return strings.FieldsFunc(s, isSpace), nil
	}
	atSeparator, _ := builtins.Methods.Str.Get("split")
	return atSeparator(s, self, arguments)
}

// reverse does not sort first, as gonja's does.
func reverse(_ *exec.Evaluator, in *exec.Value, _ *exec.VarArgs) *exec.Value {
	switch value := in.ToGoSimpleType(false).(type) {
	case []any:
		slices.Reverse(value)
		return exec.AsValue(value)
	case string:
		runes := []rune(value)
		slices.Reverse(runes)
		return exec.AsValue(string(runes))
	}
	return exec.AsValue(errors.Errorf("%s is neither a list nor a string", in))
}

// toJSON spaces as Python does, and unlike Jinja's filter escapes nothing for HTML.
func toJSON(_ *exec.Evaluator, in *exec.Value, arguments *exec.VarArgs) *exec.Value {
	if in.IsError() {
		return in
	}
	indent := 0
	for name, value := range arguments.KwArgs {
		if name == "indent" {
			indent = value.Integer()
		} else if name != "ensure_ascii" || value.IsTrue() {
			return exec.AsValue(errors.Errorf("the argument %s of tojson is not supported", name))
		}
	}
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	// A tab cannot be part of a value, so it marks the line breaks.
	encoder.SetIndent("\t", strings.Repeat(" ", indent))
	if err := encoder.Encode(in.ToGoSimpleType(false)); err != nil {
		return exec.AsValue(err)
	}
	breaks := strings.NewReplacer("\n\t", "\n", "\n", "")
	if indent == 0 {
		breaks = strings.NewReplacer(",\n\t", ", ", "\n\t", "", "\n", "")
	}
	return exec.AsSafeValue(breaks.Replace(out.String()))
}
