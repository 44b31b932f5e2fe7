package main

import (
	"context"
	"flag"
	"io"
	"math/rand/v2"
	"strings"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/internal/errs/origin"
	"github.com/reprise-ml/reprise/pretrained"
	"github.com/reprise-ml/reprise/pretrained/arch"
)

func runGenerate(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	flags := newFlagSet("generate", "[flags] MODEL -prompt TEXT\n\nPrints what a language model writes after the prompt. Settings that are not given are those of the\n"+
		"model's generation_config.json. Without any, it is greedy.")
	var model networkFlags
	model.register(flags)
	prompt := flags.String("prompt", "", "the `text` to continue")
	asJSON := flags.Bool("json", false, `print {"ids": [...], "text": "..."} at the end, for the new tokens`)
	var o pretrained.GenerateOptions
	flags.IntVar(&o.Tokens, "tokens", 0, "the most new tokens (default 128)")
	flags.Float64Var(&o.Temperature, "temperature", 0, "draw tokens at this temperature; 0 is greedy")
	flags.IntVar(&o.TopK, "top-k", 0, "draw among so many likeliest tokens; 0 is all (default 50)")
	flags.Float64Var(&o.TopP, "top-p", 1, "draw among the likeliest tokens whose probabilities add up to this; 0 or 1 is all")
	flags.Float64Var(&o.RepetitionPenalty, "repetition-penalty", 1, "weaken the tokens that have occurred by this factor")
	flags.Uint64Var(&o.Seed, "seed", 0, "choose the draws (default random)")
	flags.BoolVar(&o.NoStop, "no-stop", false, "go on past the model's end tokens")
	flags.BoolVar(&o.Chat, "chat", false, "make the prompt a user's message in the model's chat template")
	name, rest, err := model.parse(flags, args, stdout, stderr)
	if err != nil {
		return err
	}
	given := map[string]string{}
	flags.Visit(func(f *flag.Flag) { given[f.Name] = f.Value.String() })
	switch {
	case len(rest) > 0:
		return usageErrorf("unexpected argument %q: give the text with -prompt", rest[0])
	case given["tokens"] != "" && o.Tokens < 1:
		return usageErrorf("-tokens is %d, and has to be positive", o.Tokens)
	}
	m, err := model.load(ctx, name, arch.PredictNext)
	if err != nil {
		return origin.Drop(err)
	}
	defaults, err := m.GenerateDefaults(ctx)
	if err != nil {
		return origin.Drop(err)
	}
	return printContinuation(ctx, stdout, m, *prompt, withDefaults(o, defaults, given), *asJSON)
}

// withDefaults fills in the settings whose flags were not given.
func withDefaults(o, defaults pretrained.GenerateOptions, given map[string]string) pretrained.GenerateOptions {
	if defaults.Temperature == 0 && given["top-k"]+given["top-p"] != "" {
		defaults.Temperature = 1 // They would do nothing to greedy decoding.
	}
	for name, fill := range map[string]func(){
		"tokens":             func() { o.Tokens = defaults.Tokens },
		"temperature":        func() { o.Temperature = defaults.Temperature },
		"top-k":              func() { o.TopK = defaults.TopK },
		"top-p":              func() { o.TopP = defaults.TopP },
		"repetition-penalty": func() { o.RepetitionPenalty = defaults.RepetitionPenalty },
		"seed":               func() { o.Seed = rand.Uint64() },
	} {
		if given[name] == "" {
			fill()
		}
	}
	return o
}

func printContinuation(ctx context.Context, stdout io.Writer, m *pretrained.Model, prompt string, options pretrained.GenerateOptions, asJSON bool) error {
	var ids []int
	var text strings.Builder
	w := stdout
	if asJSON {
		w = &text
	}
	for token, err := range m.Generate(ctx, []string{prompt}, options) {
		if err != nil {
			return origin.Drop(err)
		}
		ids = append(ids, token.ID)
		if _, err := io.WriteString(w, token.Text); err != nil {
			return errors.WithStack(err)
		}
	}
	if !asJSON {
		_, err := io.WriteString(stdout, "\n")
		return errors.WithStack(err)
	}
	return printJSONLine(stdout, struct {
		IDs  []int  `json:"ids"`
		Text string `json:"text"`
	}{ids, text.String()})
}
