// Package jinja renders templates in the environment that transformers gives to chat templates.
package jinja

import (
	"encoding/json"
	"regexp"
	"strings"
	"time"

	"github.com/ncruces/go-strftime"
	"github.com/nikolalohinski/gonja/v2/builtins"
	"github.com/nikolalohinski/gonja/v2/config"
	"github.com/nikolalohinski/gonja/v2/exec"
	"github.com/nikolalohinski/gonja/v2/loaders"
	"github.com/pkg/errors"
)

// generation is a block that marks the assistant's words for training, and changes no text.
var generation = regexp.MustCompile(`(\{%[-+]?\s*(?:end)?)generation(\s*[-+]?%\})`)

// Render returns the text of a template, which can read no file.
func Render(source string, variables map[string]any) (text string, err error) {
	defer func() {
		if fault := recover(); fault != nil { // gonja computes by reflection, on whatever a template asks
			err = errors.Errorf("cannot be rendered: %v", fault)
		}
	}()
	const name = "/template"
	loader, err := loaders.NewMemoryLoader(map[string]string{name: generation.ReplaceAllString(source, "${1}with${2}")})
	if err != nil {
		return "", errors.WithStack(err)
	}
	var raised error
	functions := exec.NewContext(map[string]any{
		"strftime_now": func(format string) string { return strftime.Format(format, time.Now()) },
		"raise_exception": func(message string) (string, error) {
			raised = errors.New(message)
			return "", raised
		},
	})
	settings := config.New()
	settings.TrimBlocks, settings.LeftStripBlocks = true, true
	template, err := exec.NewTemplate(name, settings, loader, &exec.Environment{
		Context:           functions.Update(builtins.GlobalFunctions),
		Filters:           filters,
		Tests:             builtins.Tests,
		ControlStructures: builtins.ControlStructures,
		Methods:           builtins.Methods,
	})
	if cause := errors.Unwrap(err); cause != nil { // the outer error quotes the whole template
		return "", errors.WithStack(cause)
	} else if err != nil {
		return "", errors.WithStack(err)
	}
	text, err = template.ExecuteToString(exec.NewContext(variables))
	if raised != nil {
		return "", raised
	}
	return text, err
}

var filters = exec.NewFilterSet(map[string]exec.FilterFunction{}).Update(builtins.Filters).
	Update(exec.NewFilterSet(map[string]exec.FilterFunction{"tojson": toJSON}))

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
