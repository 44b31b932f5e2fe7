// Package images reads a folder of PNG, JPEG or WebP images per class as a
// [data.Source], with these streams:
//
//	image  uint8 [channels, height, width]
//	label  int64, the number of the class
//
// Classes and files are in the order of their names. Transparent pixels are
// shown over white. The EXIF orientation is applied. A file's content tells its
// format, and its name only whether it is read.
package images

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"image"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/data"
	"github.com/reprise-ml/reprise/data/internal/past"
	"github.com/reprise-ml/reprise/internal/errs/advice"
	"github.com/reprise-ml/reprise/internal/files/datafile"
	"github.com/reprise-ml/reprise/internal/sealed"
)

// chunkBytes is part of the order of a shuffled sweep. It must never change.
const chunkBytes = 1 << 20

// Options says how to read the images.
type Options struct {
	_ sealed.Growable

	// Height and Width are the size to which every image is stretched. If they
	// are 0, all must have the size of the first.
	Height, Width int
	// Gray gives one channel rather than red, green and blue.
	Gray bool
	// Classes numbers the folders, so that a test set with fewer classes agrees
	// with its training set. By default it lists the folders.
	Classes *data.Vocabulary
	// Extensions are those of the files to read, in any case. The default is
	// .png, .jpg, .jpeg and .webp.
	Extensions []string

	// SkipUnreadable leaves out the files that cannot be decoded, with a note. To
	// find them, Open decodes every file once.
	SkipUnreadable bool

	// Limits.Dimension bounds the pixels of an image.
	Limits data.Limits
}

// Folder is an open folder of images.
type Folder struct {
	withPast

	firstRules bool
	options    Options
	resize     bool
	files      []file
	perChunk   int
	index      data.Index
	notes      []string
}

type withPast = sealed.Box[*past.Reading[data.Source]]

type file struct {
	path     string
	class    string
	size     int64
	modified time.Time
}

// Open lists the images in and below each folder of dir. Unless it is to skip some,
// it decodes at most the first.
func Open(ctx context.Context, dir string, options Options) (*Folder, error) {
	f := &Folder{options: options, firstRules: past.Rules(ctx), resize: options.Height != 0 || options.Width != 0}
	f.options.Limits.Dimension = min(cmp.Or(options.Limits.Dimension, datafile.DefaultDimension), math.MaxInt32)
	if options.Extensions == nil {
		if f.options.Extensions = []string{".png", ".jpg", ".jpeg"}; !f.firstRules {
			f.options.Extensions = append(f.options.Extensions, ".webp")
		}
	}
	err := f.list(ctx, dir)
	if err == nil {
		err = f.describe()
	}
	if err != nil {
		return nil, errors.Wrap(err, "images")
	}
	if options.Extensions == nil && slices.ContainsFunc(f.files, func(file file) bool { return strings.EqualFold(filepath.Ext(file.path), ".webp") }) {
		f.withPast = sealed.New(past.OfFile(ctx, f, dir, func(ctx context.Context) (data.Source, error) { return f.formerly(ctx, dir, options) }))
	}
	return f, nil
}

// formerly opens the folder as the first release did, provided that gives the shape and
// the classes by which the program may have sized its model.
func (f *Folder) formerly(ctx context.Context, dir string, options Options) (data.Source, error) {
	then, err := Open(ctx, dir, options)
	if err == nil && (!slices.Equal(then.Classes().Tokens(), f.Classes().Tokens()) || !then.index.Streams[0].Shape.Equal(f.index.Streams[0].Shape)) {
		err = errors.Errorf("the first release found other classes or another size in %s", dir)
	}
	return then, err
}

func (f *Folder) list(ctx context.Context, dir string) error {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return errors.WithStack(err)
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return errors.WithStack(err)
	}
	sum, others, skipped, firstFault := sha256.New(), 0, 0, error(nil)
	var classes []string
	for _, entry := range entries {
		class, root, before := entry.Name(), filepath.Join(dir, entry.Name()), len(f.files)
		if info, err := os.Stat(root); isHidden(class) {
			continue
		} else if err != nil || !info.IsDir() {
			others++
			continue
		}
		// The separator makes the walk follow a root that is a link.
		err := filepath.WalkDir(root+string(filepath.Separator), func(path string, d fs.DirEntry, err error) error {
			switch err = cmp.Or(err, ctx.Err()); {
			case err != nil:
				return err
			case d.IsDir() && isHidden(d.Name()):
				return fs.SkipDir
			case d.IsDir() || isHidden(d.Name()):
				return nil
			case !slices.ContainsFunc(f.options.Extensions, func(e string) bool { return strings.EqualFold(e, filepath.Ext(path)) }):
				others++
				return nil
			}
			info, err := os.Stat(path)
			if err != nil {
				return err
			}
			found := file{path, class, info.Size(), info.ModTime()}
			if f.options.SkipUnreadable {
				if _, err := f.decode(found); err != nil {
					skipped, firstFault = skipped+1, cmp.Or(firstFault, err)
					return nil
				}
			}
			f.files = append(f.files, found)
			fmt.Fprintf(sum, "%q %d\n", filepath.ToSlash(path[len(dir):]), info.Size())
			return nil
		})
		if err != nil {
			return errors.WithStack(err)
		}
		if len(f.files) > before {
			classes = append(classes, class)
		} else {
			f.notes = append(f.notes, fmt.Sprintf("the folder %q has no images, and is not a class", class))
		}
	}
	kinds := strings.Join(f.options.Extensions, " ")
	switch {
	case len(f.files) == 0 && skipped > 0:
		return errors.Wrap(firstFault, "no image can be read")
	case len(f.files) == 0:
		return errors.Errorf("%s has no folder with images (%s): each class needs a folder of its own", dir, kinds)
	case skipped > 0:
		f.notes = append(f.notes, fmt.Sprintf("%d images cannot be read, and are left out; the first is %v", skipped, firstFault))
	}
	if others > 0 {
		f.notes = append(f.notes, fmt.Sprintf("%d files that are not images (%s), or not in a folder, are left out", others, kinds))
	}
	f.index.Fingerprint = hex.EncodeToString(sum.Sum(nil))
	return f.numberClasses(classes)
}

func isHidden(name string) bool { return strings.HasPrefix(name, ".") || name == "__MACOSX" }

func (f *Folder) numberClasses(classes []string) (err error) {
	if f.options.Classes == nil {
		f.options.Classes, err = data.NewVocabulary(classes, "")
		return err
	}
	for _, class := range classes {
		if _, ok := f.options.Classes.ID(class); !ok {
			return errors.Errorf("the folder %q is not among the Classes", class)
		}
	}
	return nil
}

func (f *Folder) describe() error {
	o := &f.options
	if !f.resize {
		first, err := f.decode(f.files[0])
		if err != nil {
			return err
		}
		o.Height, o.Width = first.Bounds().Dy(), first.Bounds().Dx()
	}
	if o.Height <= 0 || o.Width <= 0 {
		return errors.Errorf("Height and Width are %d and %d: give both or neither", o.Height, o.Width)
	}
	if err := f.checkSize(o.Height, o.Width); err != nil {
		return err
	}
	shape := array.Shape{3, o.Height, o.Width}
	if o.Gray {
		shape[0] = 1
	}
	f.index.Streams = []data.Stream{{Name: "image", DType: array.Uint8, Shape: shape}, {Name: "label", DType: array.Int64}}
	size := shape.Size() + array.Int64.Size()
	f.perChunk = max(1, chunkBytes/size)
	for part := range slices.Chunk(f.files, f.perChunk) {
		f.index.Chunks = append(f.index.Chunks, data.ChunkInfo{Sequences: len(part), Bytes: int64(len(part) * size)})
	}
	return nil
}

func (f *Folder) checkSize(height, width int) error {
	if limit := f.options.Limits.Dimension; height > 0 && width > limit/height {
		return datafile.PastLimit(advice.RaiseDimension, "%d×%d pixels are more than %d", width, height, limit)
	}
	return nil
}

// Classes returns the names of the labels.
func (f *Folder) Classes() *data.Vocabulary { return f.options.Classes }

// Notes says, for a person, what was left out.
func (f *Folder) Notes() []string { return slices.Clone(f.notes) }

// Index implements [data.Source].
func (f *Folder) Index() (*data.Index, error) { return &f.index, nil }

// Load implements [data.Source].
func (f *Folder) Load(ctx context.Context, chunk int) (data.Chunk, error) {
	if chunk < 0 || chunk >= len(f.index.Chunks) {
		return nil, errors.Errorf("images: there is no chunk %d among %d", chunk, len(f.index.Chunks))
	}
	files, shape := f.files[chunk*f.perChunk:][:f.index.Chunks[chunk].Sequences], f.index.Streams[0].Shape
	pixels, labels := array.Zeros(array.Uint8, len(files), shape[0], shape[1], shape[2]), array.Zeros(array.Int64, len(files))
	canvas := image.NewRGBA(image.Rect(0, 0, f.options.Width, f.options.Height))
	for i, file := range files {
		if err := cmp.Or(ctx.Err(), f.paint(canvas, file)); err != nil {
			return nil, errors.Wrap(err, "images")
		}
		toPlanes(pixels.Bytes()[i*shape.Size():][:shape.Size()], canvas)
		array.Data[int64](labels)[i], _ = f.options.Classes.ID(file.class)
	}
	return data.Chunk{{Values: pixels}, {Values: labels}}, nil
}
