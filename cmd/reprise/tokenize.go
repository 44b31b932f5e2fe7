package main

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"strconv"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/tokenizer"
)

func runTokenize(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	flags := newFlagSet("tokenize", "[flags] MODEL [FILE...]\n\nPrints the ids of each line of the files or of standard input. MODEL is a folder or a hub name.")
	var model hubFlags
	model.register(flags)
	var input textFlags
	input.register(flags)
	var options tokenizer.EncodeOptions
	flags.BoolVar(&options.NoSpecialTokens, "no-special", false, "leave out the tokens that the model puts around a text")
	flags.IntVar(&options.MaxLength, "max-length", 0, "truncate to this many tokens, special ones included (default all)")
	detail := flags.Bool("json", false, `print {"ids": [...], "tokens": [...], "offsets": [[start, end], ...]}, with offsets in bytes`)
	args, err := parseArgs(flags, args, stdout)
	if err != nil {
		return err
	}
	if options.MaxLength < 0 {
		return usageErrorf("-max-length is %d, and cannot be negative", options.MaxLength)
	}
	repo, files, err := model.open(ctx, args, stderr)
	if err != nil {
		return err
	}
	t, err := tokenizer.Load(repo.FS(ctx))
	if err != nil {
		return err
	}
	w := bufio.NewWriter(stdout)
	defer w.Flush() // the results before a fault
	var encoding tokenizer.Encoding
	for line, err := range input.texts(ctx, files) {
		if err != nil {
			return err
		}
		if *detail {
			encoding, err = t.Encode(line.text, options)
		} else {
			encoding.IDs, err = t.AppendIDs(encoding.IDs[:0], line.text, options)
		}
		if err != nil {
			return errors.Wrap(err, line.place())
		}
		if *detail {
			err = printTokens(w, t, encoding)
		} else {
			err = printIDs(w, encoding.IDs)
		}
		if !line.more {
			err = cmp.Or(err, w.Flush())
		}
		if err != nil {
			return errors.WithStack(err)
		}
	}
	return nil
}

func printIDs(w *bufio.Writer, ids []int) error {
	line := append(w.AvailableBuffer(), '[')
	for i, id := range ids {
		if i > 0 {
			line = append(line, ", "...)
		}
		line = strconv.AppendInt(line, int64(id), 10)
	}
	_, err := w.Write(append(line, "]\n"...))
	return err
}

func printTokens(w io.Writer, t *tokenizer.Tokenizer, encoding tokenizer.Encoding) error {
	tokens := make([]string, len(encoding.IDs))
	for i, id := range encoding.IDs {
		tokens[i], _ = t.Token(id)
	}
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(struct {
		IDs     []int    `json:"ids"`
		Tokens  []string `json:"tokens"`
		Offsets [][2]int `json:"offsets"`
	}{encoding.IDs, tokens, encoding.Offsets})
}
