package images

import (
	"image"
	"image/color"
	"io"
	"os"

	"github.com/pkg/errors"
	"golang.org/x/image/draw"

	"github.com/reprise-ml/reprise/data"
	"github.com/reprise-ml/reprise/internal/errs/advice"
	"github.com/reprise-ml/reprise/internal/files/picture"
)

func (f *Folder) paint(canvas *image.RGBA, file file) error {
	img, err := f.decode(file)
	if err != nil {
		return err
	}
	from, to := img.Bounds(), canvas.Bounds()
	draw.Draw(canvas, to, image.White, image.Point{}, draw.Src)
	switch {
	case from.Size() == to.Size():
		draw.Draw(canvas, to, img, from.Min, draw.Over)
	case f.resize:
		draw.BiLinear.Scale(canvas, to, img, from, draw.Over, nil)
	default:
		return advice.With(errors.Errorf("%s is %d×%d, but %s is %d×%d",
			file.path, from.Dx(), from.Dy(), f.files[0].path, to.Dx(), to.Dy()), advice.SetImageSize)
	}
	return nil
}

func (f *Folder) decode(file file) (image.Image, error) {
	in, err := os.Open(file.path)
	if err != nil {
		return nil, errors.WithStack(err)
	}
	defer in.Close()
	content, err := io.ReadAll(io.LimitReader(in, file.size))
	if err != nil {
		return nil, errors.WithStack(err)
	}
	if info, err := in.Stat(); err == nil && (info.Size() != file.size || !info.ModTime().Equal(file.modified)) {
		return nil, errors.Wrap(data.ErrChanged, file.path)
	}
	decode := picture.Decode
	if f.firstRules {
		decode = picture.DecodeUnturned
	}
	img, err := decode(content, f.checkSize)
	if err != nil && !f.options.SkipUnreadable && !errors.Is(err, data.ErrLimit) {
		err = advice.With(err, advice.SkipUnreadable)
	}
	return img, errors.Wrap(err, file.path)
}

// toPlanes copies the canvas to one plane of gray, or to three of colour.
func toPlanes(planes []byte, canvas *image.RGBA) {
	n := len(canvas.Pix) / 4
	for i := range n {
		r, g, b := canvas.Pix[4*i], canvas.Pix[4*i+1], canvas.Pix[4*i+2]
		if len(planes) == n {
			planes[i], _, _ = color.RGBToYCbCr(r, g, b)
		} else {
			planes[i], planes[n+i], planes[2*n+i] = r, g, b
		}
	}
}
