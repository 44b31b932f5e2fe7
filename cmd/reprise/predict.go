package main

import (
	"context"
	"io"
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/internal/errs/origin"
	"github.com/reprise-ml/reprise/internal/lists"
	"github.com/reprise-ml/reprise/pretrained"
	"github.com/reprise-ml/reprise/pretrained/arch"
)

func runPredict(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	flags := newFlagSet("predict", "[flags] MODEL [FILE... | IMAGE...]\n\nPrints the class and all the scores of each line of the files or of standard input, or of each token\n"+
		"if the model classifies those. An image model takes the paths of images, as arguments or as lines.")
	var model networkFlags
	model.register(flags)
	var input textFlags
	input.register(flags)
	query := flags.String("query", "", "classify pairs of this `text` and each line, as a reranker does")
	name, files, err := model.parse(flags, args, stdout, stderr)
	if err != nil {
		return err
	}
	m, err := model.load(ctx, name, arch.SavedTask)
	if err != nil {
		return origin.Drop(err)
	}
	p, texts := predictor{m, *query}, input.texts(ctx, files)
	switch task := m.Network.Task; {
	case task != arch.Classify && task != arch.ClassifyTokens:
		return errors.Errorf("%s is a %s, which has no classifier: give it one with reprise finetune -label", name, m.Network.Class)
	case *query != "" && (task != arch.Classify || m.Tokenizer == nil):
		return usageErrorf("-query is for a model that classifies whole texts")
	case task == arch.ClassifyTokens:
		err = printEach(stdout, texts, func(texts []string) ([][]tokenClass, error) { return p.tokens(ctx, texts) })
	case m.Tokenizer != nil:
		err = printEach(stdout, texts, func(texts []string) ([]class, error) { return p.texts(ctx, texts) })
	case len(files) == 0 || slices.Equal(files, []string{"-"}):
		for line, err := range texts {
			if err == nil {
				err = p.printImage(ctx, stdout, line.text)
			}
			if err != nil {
				return err
			}
		}
	default:
		for _, path := range files {
			if err := p.printImage(ctx, stdout, path); err != nil {
				return err
			}
		}
	}
	return origin.Drop(err)
}

type predictor struct {
	*pretrained.Model
	query string
}

type class struct {
	Label  string             `json:"label"`
	Scores map[string]float32 `json:"scores"`
}

type tokenClass struct {
	Text  string `json:"text"`
	Start int    `json:"start"`
	End   int    `json:"end"`
	class
}

func (p predictor) classOf(prediction pretrained.Prediction) class {
	c := class{prediction.Label, map[string]float32{}}
	for i, label := range p.Network.Labels {
		c.Scores[label] = prediction.Scores[i]
	}
	return c
}

func (p predictor) texts(ctx context.Context, texts []string) ([]class, error) {
	if p.query == "" {
		predictions, err := p.Classify(ctx, texts)
		return lists.Map(predictions, p.classOf), err
	}
	predictions, err := p.ClassifyPairs(ctx, lists.Map(texts, func(text string) [2]string { return [2]string{p.query, text} }))
	return lists.Map(predictions, p.classOf), err
}

func (p predictor) tokens(ctx context.Context, texts []string) ([][]tokenClass, error) {
	predictions, err := p.ClassifyTokens(ctx, texts)
	results := make([][]tokenClass, len(predictions))
	for i, tokens := range predictions {
		results[i] = []tokenClass{} // and not null
		for _, t := range tokens {
			results[i] = append(results[i], tokenClass{texts[i][t.Start:t.End], t.Start, t.End, p.classOf(t.Prediction)})
		}
	}
	return results, err
}

func (p predictor) printImage(ctx context.Context, stdout io.Writer, path string) error {
	img, err := pretrained.ReadImage(path)
	if err != nil {
		return origin.Drop(err)
	}
	prediction, err := p.ClassifyImage(ctx, img)
	if err != nil {
		return errors.Wrap(origin.Drop(err), path)
	}
	return printJSONLine(stdout, p.classOf(prediction))
}
