package pixels

import (
	"bytes"
	"image"
	_ "image/gif" // for image.Decode
	_ "image/jpeg"
	_ "image/png"
	"os"

	"github.com/bep/imagemeta"
	"github.com/pkg/errors"
	_ "golang.org/x/image/bmp" // for image.Decode
)

// maxPixels is where Pillow, too, refuses a file as a decompression bomb.
const maxPixels = 178_956_970

// Read decodes a file, and turns it as its EXIF orientation says.
func Read(path string) (RGB, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return RGB{}, errors.WithStack(err)
	}
	header, format, err := image.DecodeConfig(bytes.NewReader(content))
	if err != nil {
		return RGB{}, errors.Wrapf(err, "%s is not a JPEG, PNG, GIF or BMP image", path)
	}
	if int64(header.Width)*int64(header.Height) > maxPixels {
		return RGB{}, errors.Errorf("%s has %d × %d pixels, and the most is %d", path, header.Width, header.Height, maxPixels)
	}
	img, _, err := image.Decode(bytes.NewReader(content))
	if err != nil {
		return RGB{}, errors.Wrap(err, path)
	}
	return From(img).upright(orientation(content, format)), nil
}

var formatsWithEXIF = map[string]imagemeta.ImageFormat{"jpeg": imagemeta.JPEG, "png": imagemeta.PNG}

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

func (p RGB) upright(orientation uint16) RGB {
	if orientation < 2 || orientation > 8 {
		return p
	}
	// Each orientation is a swap of the axes, and a mirroring of either.
	swaps := orientation >= 5
	mirrorsX := orientation == 2 || orientation == 3 || orientation == 7 || orientation == 8
	mirrorsY := orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7
	width, height := p.Width, p.Height
	if swaps {
		width, height = height, width
	}
	return p.remap(width, height, func(x, y int) (int, int) {
		if swaps {
			x, y = y, x
		}
		if mirrorsX {
			x = p.Width - 1 - x
		}
		if mirrorsY {
			y = p.Height - 1 - y
		}
		return x, y
	})
}
