package data

import (
	"archive/zip"
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/data/internal/match"
	"github.com/reprise-ml/reprise/internal/errs/advice"
	"github.com/reprise-ml/reprise/internal/files/datafile"
	"github.com/reprise-ml/reprise/internal/files/npy"
	"github.com/reprise-ml/reprise/internal/sealed"
)

// NPZOptions says how to read a .npz archive.
type NPZOptions struct {
	_ sealed.Growable

	FileOptions
	// Columns lists the arrays to read; by default, all but single values. Names match
	// as in [Index.Stream], and the streams take the spelling given here.
	Columns []string
}

// OpenNPZ opens a NumPy .npz archive, compressed or not. Each array is a stream, as
// in [OpenNPY], and all must have the same number of rows. They are unpacked to TempDir.
func OpenNPZ(ctx context.Context, path string, options NPZOptions) (*File, error) {
	content, err := options.open(ctx, path, false)
	if err != nil {
		return nil, here.Wrap(err)
	}
	defer content.Close()
	f := &File{notes: content.Notes}
	if err := f.unpack(ctx, content, &options); err != nil {
		_ = f.Close()
		return nil, here.Wrapf(err, "%s", path)
	}
	return f, nil
}

func (f *File) unpack(ctx context.Context, content *datafile.File, o *NPZOptions) error {
	members, names, err := o.members(content)
	if err != nil {
		return err
	}
	var (
		sources []Source
		first   string
		rows    int
	)
	for i, member := range members {
		r, err := member.Open()
		if err != nil {
			return errors.Wrapf(err, "array %q", names[i])
		}
		part, err := content.Part(ctx, r)
		if err = cmp.Or(err, r.Close()); err != nil {
			return errors.Wrapf(err, "array %q", names[i])
		}
		f.closers = append(f.closers, part.Close)
		h, err := npy.ReadHeader(part.Reader(0))
		if err == nil && len(h.Shape) == 0 && len(o.Columns) == 0 {
			f.notes = append(f.notes, fmt.Sprintf("array %q is a single value, and is left out", names[i]))
			continue
		}
		src, err := rowSource(part, names[i], &o.FileOptions, npy.ReadHeader)
		if err != nil {
			return advice.With(errors.Wrapf(err, "array %q", names[i]), advice.ChooseColumns)
		}
		if sources = append(sources, src); len(sources) == 1 {
			first, rows = names[i], h.Shape[0]
		} else if h.Shape[0] != rows {
			return advice.With(errors.Errorf("array %q has %d rows, but %q has %d", names[i], h.Shape[0], first, rows), advice.ChooseColumns)
		}
	}
	if len(sources) == 0 {
		return errors.New("it holds no .npy array with rows")
	}
	f.src = Zip(sources...)
	_, err = f.src.Index()
	return err
}

// members returns the chosen arrays of an archive, and their names.
func (o *NPZOptions) members(content *datafile.File) (members []*zip.File, names []string, _ error) {
	archive, err := zip.NewReader(content, content.Size)
	if err != nil {
		return nil, nil, errors.Wrap(err, "the file is truncated or corrupt, or is not .npz")
	}
	for _, member := range archive.File {
		if name, ok := strings.CutSuffix(member.Name, ".npy"); ok {
			members, names = append(members, member), append(names, name)
		}
	}
	if len(o.Columns) > 0 {
		places, err := match.All(names, o.Columns)
		if err != nil {
			return nil, nil, errors.Wrap(err, "Columns")
		}
		members, names = pick(members, places), o.Columns
	}
	limits := o.Limits.orDefaults()
	if err := datafile.CheckUnpacked(members, limits.SpoolBytes, advice.RaiseSpoolBytes); err != nil {
		return nil, nil, err
	}
	return members, names, limits.CheckStreams(len(members))
}
