// Package picture decodes photos as a viewer shows them, whatever their files are named.
package picture

import (
	"bytes"
	"image"
	_ "image/gif" // for image.Decode
	_ "image/png" // likewise

	"github.com/bep/imagemeta"
	"github.com/pkg/errors"
	_ "golang.org/x/image/bmp" // for image.Decode
	_ "golang.org/x/image/webp"
)

// Decode returns a JPEG, PNG, WebP, GIF or BMP image, upright by its EXIF
// orientation. It first gives the size to check, whose error it returns as it is.
func Decode(content []byte, check func(height, width int) error) (image.Image, error) {
	img, format, err := decode(content, check)
	if err != nil {
		return nil, err
	}
	return upright(img, orientation(content, format)), nil
}

// DecodeUnturned is Decode without the orientation.
func DecodeUnturned(content []byte, check func(height, width int) error) (image.Image, error) {
	img, _, err := decode(content, check)
	return img, err
}

func decode(content []byte, check func(height, width int) error) (img image.Image, format string, _ error) {
	header, format, err := image.DecodeConfig(bytes.NewReader(content))
	if err != nil {
		return nil, "", errors.Wrap(err, "it is truncated or corrupt, or is not a JPEG, PNG, WebP, GIF or BMP image")
	}
	if err := check(header.Height, header.Width); err != nil {
		return nil, "", err
	}
	if format == "jpeg" {
		img, err = decodeJPEG(content)
	} else {
		img, _, err = image.Decode(bytes.NewReader(content))
	}
	if errors.Is(err, errNotYCbCr) {
		return nil, "", err
	} else if err != nil {
		return nil, "", errors.Wrap(err, "it is truncated or corrupt")
	}
	if format == "webp" {
		img = plain(img, studioRange)
	}
	return img, format, nil
}

var formatsWithEXIF = map[string]imagemeta.ImageFormat{"jpeg": imagemeta.JPEG, "png": imagemeta.PNG, "webp": imagemeta.WebP}

// orientation returns the EXIF tag, or 0.
func orientation(content []byte, format string) (tag uint16) {
	kind, ok := formatsWithEXIF[format]
	if !ok {
		return 0
	}
	// As for Pillow, damaged metadata is none.
	_, _ = imagemeta.Decode(imagemeta.Options{
		R: bytes.NewReader(content), ImageFormat: kind, Sources: imagemeta.EXIF,
		ShouldHandleTag: func(t imagemeta.TagInfo) bool { return t.Tag == "Orientation" && t.Namespace == "IFD0" },
		HandleTag: func(t imagemeta.TagInfo) error {
			tag, _ = t.Value.(uint16)
			return imagemeta.ErrStopWalking
		},
	})
	return tag
}

func upright(img image.Image, orientation uint16) image.Image {
	if orientation < 2 || orientation > 8 {
		return img
	}
	// Each orientation is a swap of the axes, and a mirroring of either.
	swaps := orientation >= 5
	mirrorsX := orientation == 2 || orientation == 3 || orientation == 7 || orientation == 8
	mirrorsY := orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7
	stored := Plain(img)
	size := stored.Rect.Size()
	turned := image.NewNRGBA(stored.Rect)
	if swaps {
		turned.Rect.Max, turned.Stride = image.Pt(size.Y, size.X), 4*size.Y
	}
	for y := range size.Y {
		for x := range size.X {
			to := image.Pt(x, y)
			if mirrorsX {
				to.X = size.X - 1 - x
			}
			if mirrorsY {
				to.Y = size.Y - 1 - y
			}
			if swaps {
				to.X, to.Y = to.Y, to.X
			}
			turned.SetNRGBA(to.X, to.Y, stored.NRGBAAt(x, y))
		}
	}
	return turned
}
