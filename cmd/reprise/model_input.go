package main

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"iter"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/pkg/errors"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/reprise-ml/reprise/hub"
)

// hubFlags are the flags of a command whose first argument is a pretrained MODEL.
type hubFlags struct{ revision string }

func (f *hubFlags) register(flags *flag.FlagSet) {
	flags.StringVar(&f.revision, "revision", "", "the branch, tag or commit of a model on the hub (default main)")
}

const errNoModel = usageError("want a model: a folder, or a hub name such as openai-community/gpt2")

// open opens the first argument, and returns the others. Downloads show their progress on stderr.
func (f *hubFlags) open(ctx context.Context, args []string, stderr io.Writer) (repo *hub.Repo, rest []string, err error) {
	if len(args) == 0 {
		return nil, nil, errNoModel
	}
	repo, err = hub.Open(ctx, args[0], hub.Options{Revision: f.revision, Progress: stderr})
	return repo, args[1:], err
}

// textFlags are the flags of a command that reads one text a line.
type textFlags struct{ jsonl bool }

func (f *textFlags) register(flags *flag.FlagSet) {
	flags.BoolVar(&f.jsonl, "jsonl", false, "each line is a JSON string, so that a text can hold line breaks")
}

// An inputText is one line of the input.
type inputText struct {
	text string
	file string
	line int
	more bool // the next line has come already, so results can wait for its result
}

// place says where the text is, for an error.
func (t inputText) place() string { return fmt.Sprintf("%s, line %d", t.file, t.line) }

// texts yields the lines of the files in order, up to the first error. "-", or no file at all, is
// standard input. Cancellation ends even a wait for that.
func (f *textFlags) texts(ctx context.Context, files []string) iter.Seq2[inputText, error] {
	if len(files) == 0 {
		files = []string{"-"}
	}
	return func(yield func(inputText, error) bool) {
		for _, path := range files {
			if !f.readFile(ctx, path, yield) {
				return
			}
		}
	}
}

// readFile reports whether to go on to the next file.
func (f *textFlags) readFile(ctx context.Context, path string, yield func(inputText, error) bool) bool {
	t, file := inputText{file: "standard input"}, os.Stdin
	if path != "-" {
		var err error
		if file, err = os.Open(path); err != nil {
			yield(t, errors.WithStack(err))
			return false
		}
		defer file.Close()
		t.file = path
	}
	lines := bufio.NewReaderSize(transform.NewReader(interruptible(ctx, file), unicode.BOMOverride(transform.Nop)), textBuffer)
	for {
		line, err := lines.ReadString('\n')
		if errors.Is(err, io.EOF) && line == "" {
			return true
		}
		ahead, _ := lines.Peek(lines.Buffered()) // what is buffered can be had
		t.line, t.more = t.line+1, bytes.IndexByte(ahead, '\n') >= 0
		if err == nil || errors.Is(err, io.EOF) {
			t.text, err = f.parse(line)
		}
		if err = cmp.Or(ctx.Err(), err); !yield(t, errors.Wrap(err, t.place())) || err != nil {
			return false
		}
	}
}

const textBuffer = 1 << 16

func (f *textFlags) parse(line string) (text string, err error) {
	line = strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")
	switch {
	case !utf8.ValidString(line):
		return "", errors.New("the text is not UTF-8, so convert the file, for example with iconv")
	case !f.jsonl:
		return line, nil
	case !strings.HasPrefix(strings.TrimSpace(line), `"`):
		return "", errors.Errorf(`with -jsonl a line is a JSON string such as "a text", and this one starts with %.20q`, line)
	}
	err = json.Unmarshal([]byte(line), &text)
	return text, err
}

// interruptible returns a reader that fails once the context ends, even while r blocks.
func interruptible(ctx context.Context, r io.Reader) io.Reader {
	out, in := io.Pipe()
	stop := context.AfterFunc(ctx, func() { in.CloseWithError(ctx.Err()) })
	go func() {
		defer stop()
		_, err := io.Copy(in, r)
		in.CloseWithError(err)
	}()
	return out
}
