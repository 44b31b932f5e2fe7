package data

import (
	"context"
	"fmt"
	"strings"

	"github.com/reprise-ml/reprise/data/internal/plaintext"
	"github.com/reprise-ml/reprise/internal/sealed"
)

// TextOptions says how [OpenText] cuts a text into sequences.
type TextOptions struct {
	_ sealed.Growable

	FileOptions
	// Length cuts the text into back-to-back windows of so many tokens, and
	// leaves out what remains at the end. If it is 0, each line that is not
	// empty is a timed sequence, whose last target is the line break.
	Length int
	// Timed makes a window Length samples of timed streams, as the Packed and
	// Truncated layouts need, rather than one sample of shape [Length].
	Timed bool
	// Bytes makes the tokens the file's bytes as they are, each its own id.
	// Otherwise they are characters, with CRLF read as LF.
	Bytes bool
	// Vocabulary numbers the characters. By default it lists those of the
	// text, in the order of their code points.
	Vocabulary *Vocabulary
}

// Text is a source for a language model. Its int64 streams are "input", the
// ids of the tokens, and "target", the id of the token after each.
type Text struct {
	_ sealed.Growable

	*File
	vocabulary *Vocabulary
}

// Vocabulary returns the vocabulary that numbers the tokens.
func (t *Text) Vocabulary() *Vocabulary { return t.vocabulary }

// OpenText opens a plain text file.
//
// Characters are not normalized, apart from line ends.
func OpenText(ctx context.Context, path string, options TextOptions) (*Text, error) {
	if options.Length < 0 || options.Bytes && options.Vocabulary != nil && !options.Vocabulary.ofBytes {
		return nil, here.Errorf("TextOptions: Length cannot be negative, and Bytes takes no Vocabulary of characters")
	}
	if err := options.Limits.orDefaults().CheckDimension(int64(options.Length)); err != nil {
		return nil, here.Wrapf(err, "TextOptions.Length")
	}
	options.Bytes = options.Bytes || options.Vocabulary != nil && options.Vocabulary.ofBytes
	kind := textKind{
		settings: fmt.Sprintf("text %+v %d %t %t", options.FileOptions, options.Length, options.Timed, options.Bytes),
		unbroken: options.Length > 0, raw: options.Bytes,
	}
	file, format, err := scanFile(ctx, path, options.FileOptions, kind, func() *plaintext.Format {
		return plaintext.New(plaintext.Options{Length: options.Length, Timed: options.Timed, Bytes: options.Bytes})
	})
	if err != nil {
		return nil, err
	}
	if options.Bytes {
		return &Text{File: file, vocabulary: byteVocabulary()}, nil
	}
	vocabulary := options.Vocabulary
	if vocabulary == nil {
		vocabulary = newVocabulary(strings.Split(string(format.Characters()), ""), "")
	}
	if err := format.Number(vocabulary.ID); err != nil {
		_ = file.Close()
		return nil, here.Wrap(asParseError(path, err))
	}
	return &Text{File: file, vocabulary: vocabulary}, nil
}
