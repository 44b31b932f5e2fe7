package charmodel

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/data"
	"github.com/reprise-ml/reprise/examples/shared/goroot"
)

// Corpus is a text cut into sequences, with its last tenth held out. Close it after use.
type Corpus struct {
	*data.Text
	Train, Validation *data.Reader
}

// openCorpus reads a text file, and tells log about it. With no path it reads Newton's
// Opticks from the Go installation.
func openCorpus(ctx context.Context, path string, config data.Config, log io.Writer) (*Corpus, error) {
	if path == "" {
		var err error
		if path, err = bundledText(goroot.Src(ctx), log); err != nil {
			return nil, err
		}
	}
	text, err := data.OpenText(ctx, path, data.TextOptions{Length: sequenceLength})
	if err != nil {
		return nil, err
	}
	corpus := &Corpus{Text: text}
	if err := corpus.split(config, log); err != nil {
		text.Close()
		return nil, errors.Wrap(err, path)
	}
	return corpus, nil
}

func (c *Corpus) split(config data.Config, log io.Writer) error {
	const fewest = 10 // sequences, so that a tenth is at least one
	index, err := c.Index()
	if err != nil {
		return err
	}
	if index.Sequences() < fewest {
		return errors.Errorf("the text is too short: want more than %d characters", fewest*sequenceLength)
	}
	fmt.Fprintf(log, "text: %d sequences of %d characters, from a vocabulary of %d\n", index.Sequences(), sequenceLength, c.Vocabulary().Len())
	train, validation := data.SplitTail(c.Text, 0.1)
	if c.Train, err = data.NewReader(train, config); err != nil {
		return err
	}
	config.InOrder = true
	c.Validation, err = data.NewReader(validation, config)
	return err
}

// bundledText returns the path of the Opticks. Some distributions leave Go's
// test data out; then it is the longest source file of package net/http.
func bundledText(src string, log io.Writer) (string, error) {
	opticks := filepath.Join(src, "testdata", "Isaac.Newton-Opticks.txt")
	if _, err := os.Stat(opticks); err == nil {
		return opticks, nil
	}
	dir := filepath.Join(src, "net", "http")
	entries, _ := os.ReadDir(dir)
	longest, size := "", int64(0)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && filepath.Ext(entry.Name()) == ".go" && info.Size() > size {
			longest, size = filepath.Join(dir, entry.Name()), info.Size()
		}
	}
	if longest == "" {
		return "", errors.Errorf("found no text under %s: give one with -text FILE", src)
	}
	fmt.Fprintf(log, "Newton's Opticks is missing from this Go installation, so the text is Go's own %s\n", longest)
	return longest, nil
}
