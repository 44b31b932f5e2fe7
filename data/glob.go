package data

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/data/internal/past"
	"github.com/reprise-ml/reprise/internal/sealed"
)

// Glob opens the files that match a pattern of [filepath.Match], in the order of
// their names, and joins them as [Concat] does. A pattern that names a file is
// taken literally. If the sources have a Close method, the result's calls it.
func Glob[S Source](ctx context.Context, pattern string, open func(ctx context.Context, path string) (S, error)) (*File, error) {
	paths, err := matchFiles(pattern)
	if err != nil {
		return nil, here.Wrap(err)
	}
	all := &File{missing: map[string]int64{}}
	sources := make([]Source, len(paths))
	for i, path := range paths {
		if sources[i], err = open(ctx, path); err != nil {
			_ = all.Close()
			return nil, err
		}
		name := ""
		if len(paths) > 1 {
			name = path
		}
		all.adopt(sources[i], name)
	}
	if all.src = sources[0]; len(sources) > 1 {
		all.src = concat(sources, func(i int) string { return paths[i] })
	}
	if p := pastOf(all.src); p != nil {
		all.withPast = sealed.New(past.New(all, p.Open, p))
	}
	x, err := all.Index()
	if err != nil {
		_ = all.Close()
		return nil, here.Wrap(err)
	}
	counts := all.missing
	all.missing = map[string]int64{}
	for name, n := range counts {
		if s, err := x.Stream(name); err == nil {
			all.missing[s.Name] += n
		}
	}
	return all, nil
}

func matchFiles(pattern string) ([]string, error) {
	if _, err := os.Stat(pattern); err == nil || !strings.ContainsAny(pattern, "*?[") {
		return []string{pattern}, nil
	}
	paths, err := filepath.Glob(pattern)
	if err != nil {
		return nil, errors.Wrap(err, pattern)
	}
	// As in a shell, only a dot matches the start of a hidden name such as "._a.csv".
	paths = slices.DeleteFunc(paths, func(path string) bool {
		return strings.HasPrefix(filepath.Base(path), ".") && !strings.HasPrefix(filepath.Base(pattern), ".")
	})
	if len(paths) == 0 {
		return nil, errors.Wrapf(os.ErrNotExist, "no file matches %s", pattern)
	}
	slices.Sort(paths)
	return paths, nil
}

// adopt takes over what one of the files has to report, and the duty to close it.
func (f *File) adopt(src Source, name string) {
	if closer, ok := src.(interface{ Close() error }); ok {
		f.closers = append(f.closers, closer.Close)
	}
	var notes []string
	switch file := src.(type) {
	case *File:
		notes = file.notes
		for _, warning := range file.warnings {
			if name != "" {
				warning = errors.WithMessage(warning, name)
			}
			f.warnings = append(f.warnings, warning)
		}
	case interface{ Notes() []string }:
		notes = file.Notes()
	}
	for _, note := range notes {
		if name != "" {
			note = name + ": " + note
		}
		f.notes = append(f.notes, note)
	}
	if file, ok := src.(interface{ BadLines() []*ParseError }); ok {
		f.bad = append(f.bad, file.BadLines()...)
	}
	if file, ok := src.(interface{ Missing() map[string]int64 }); ok {
		for name, n := range file.Missing() {
			f.missing[name] += n
		}
	}
}
