// Package pixels reads and resizes images so that they have the values that Pillow gives them.
package pixels

import (
	"image"

	"github.com/reprise-ml/reprise/internal/files/picture"
)

// Channels are red, green and blue.
const Channels = 3

// RGB is an image of bytes, by row, column and channel.
type RGB struct {
	Width, Height int
	Bytes         []byte
}

func newRGB(width, height int) RGB { return RGB{width, height, make([]byte, width*height*Channels)} }

// At returns the channels of a pixel.
func (p RGB) At(x, y int) []byte { return p.Bytes[(y*p.Width+x)*Channels:][:Channels] }

// From converts an image. Like Pillow's convert, it drops the alpha and blends with nothing.
func From(img image.Image) RGB {
	plain := picture.Plain(img)
	p := newRGB(plain.Rect.Dx(), plain.Rect.Dy())
	for y := range p.Height {
		for x := range p.Width {
			copy(p.At(x, y), plain.Pix[plain.PixOffset(x, y):])
		}
	}
	return p
}

func clamp(value int) byte { return byte(min(max(value, 0), 255)) }

// Centre returns the middle of the image, which has to be at least as large.
func (p RGB) Centre(width, height int) RGB {
	left, top, q := (p.Width-width)/2, (p.Height-height)/2, newRGB(width, height)
	for y := range height {
		copy(q.Bytes[y*width*Channels:][:width*Channels], p.Bytes[((top+y)*p.Width+left)*Channels:])
	}
	return q
}

// Image returns the pixels as an opaque image.
func (p RGB) Image() *image.NRGBA {
	img := image.NewNRGBA(image.Rect(0, 0, p.Width, p.Height))
	for i := range p.Width * p.Height {
		copy(img.Pix[4*i:], p.Bytes[Channels*i:][:Channels])
		img.Pix[4*i+3] = 255
	}
	return img
}
