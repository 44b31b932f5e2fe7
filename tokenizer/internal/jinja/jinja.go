// Package jinja renders templates in the environment that transformers gives to chat templates.
package jinja

import (
	"time"

	"github.com/ncruces/go-strftime"
	"github.com/nikolalohinski/gonja/v2/builtins"
	"github.com/nikolalohinski/gonja/v2/config"
	"github.com/nikolalohinski/gonja/v2/exec"
	"github.com/nikolalohinski/gonja/v2/loaders"
	"github.com/pkg/errors"
)

// Render returns the text of a template, which can read no file.
func Render(source string, variables map[string]any) (text string, err error) {
	defer func() {
		if fault := recover(); fault != nil { // gonja computes by reflection, on whatever a template asks
			err = errors.Errorf("cannot be rendered: %v", fault)
		}
	}()
	const name = "/template"
	loader, err := loaders.NewMemoryLoader(map[string]string{name: adapt(source)})
	if err != nil {
		return "", errors.WithStack(err)
	}
	var raised error
	functions := exec.NewContext(map[string]any{
		"none":         None,
		"strftime_now": func(format string) string { return strftime.Format(format, time.Now()) },
		"raise_exception": func(message string) (string, error) {
			raised = errors.New(message)
			return "", raised
		},
	})
	settings := config.New()
	settings.TrimBlocks = true
	template, err := exec.NewTemplate(name, settings, loader, &exec.Environment{
		Context:           functions.Update(builtins.GlobalFunctions),
		Filters:           filters,
		Tests:             tests,
		ControlStructures: builtins.ControlStructures,
		Methods:           methods,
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
