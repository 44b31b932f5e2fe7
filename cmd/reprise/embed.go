package main

import (
	"context"
	"io"

	"github.com/reprise-ml/reprise/internal/errs/origin"
	"github.com/reprise-ml/reprise/pretrained"
	"github.com/reprise-ml/reprise/pretrained/arch"
)

func runEmbed(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	flags := newFlagSet("embed", "[flags] MODEL [FILE...]\n\nPrints the embedding of each line of the files or of standard input. MODEL is a folder or a hub name.")
	var model networkFlags
	model.register(flags)
	var input textFlags
	input.register(flags)
	var options pretrained.EmbedOptions
	flags.StringVar(&options.Prefix, "prefix", "", "put this `text` before each, such as \"query: \"")
	name, files, err := model.parse(flags, args, stdout, stderr)
	if err != nil {
		return err
	}
	m, err := model.load(ctx, name, arch.Features)
	if err != nil {
		return origin.Drop(err)
	}
	return origin.Drop(printEach(stdout, input.texts(ctx, files), func(texts []string) ([][]float32, error) { return m.Embed(ctx, texts, options) }))
}
