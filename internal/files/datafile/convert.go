package datafile

import (
	"context"
	"io"
)

// A Converter writes what a file holds in another format. It may add to the file's notes.
type Converter func(from *File, to io.Writer) error

type converterKey struct{}

// Converting returns a context under which [Open] converts the file. That lets the
// reader of one format serve another, whose library it does not link.
func Converting(ctx context.Context, convert Converter) context.Context {
	return context.WithValue(ctx, converterKey{}, convert)
}

// Convert makes what convert writes the content of f.
func (f *File) Convert(ctx context.Context, convert Converter) error {
	return f.rewrite(ctx, func(w io.Writer) error { return convert(f, w) })
}

// Part returns a file of its own with what r yields, such as a member of an archive.
func (f *File) Part(ctx context.Context, r io.Reader) (*File, error) {
	part := &File{Path: f.Path, opts: f.opts}
	return part, part.replace(ctx, r)
}
