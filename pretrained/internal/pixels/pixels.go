// Package pixels reads and resizes images so that they have the values that Pillow gives them.
package pixels

import (
	"image"
	"image/color"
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
	if jpeg, ok := img.(*image.YCbCr); ok && jpeg.Rect.Min == (image.Point{}) {
		return fromYCbCr(jpeg)
	}
	bounds := img.Bounds()
	p := newRGB(bounds.Dx(), bounds.Dy())
	for y := range p.Height {
		for x := range p.Width {
			switch c := img.At(bounds.Min.X+x, bounds.Min.Y+y).(type) {
			case color.NRGBA64: // The model below would lose the colour under a clear pixel.
				copy(p.At(x, y), []byte{byte(c.R >> 8), byte(c.G >> 8), byte(c.B >> 8)})
			default:
				plain := color.NRGBAModel.Convert(c).(color.NRGBA)
				copy(p.At(x, y), []byte{plain.R, plain.G, plain.B})
			}
		}
	}
	return p
}

// fromYCbCr interpolates the chroma as libjpeg does, where package image would repeat it.
func fromYCbCr(img *image.YCbCr) RGB {
	p := newRGB(img.Rect.Dx(), img.Rect.Dy())
	for y := range p.Height {
		for x := range p.Width {
			const half, shift = 1 << 15, 16
			luma, blue, red := int(img.Y[img.YOffset(x, y)]), chroma(img, img.Cb, x, y)-128, chroma(img, img.Cr, x, y)-128
			pixel := p.At(x, y)
			pixel[0] = clamp(luma + (91881*red+half)>>shift)
			pixel[1] = clamp(luma + (half-22554*blue-46802*red)>>shift)
			pixel[2] = clamp(luma + (116130*blue+half)>>shift)
		}
	}
	return p
}

// chroma weighs the nearest sample of a halved axis by 3, and the next nearest by 1.
func chroma(img *image.YCbCr, plane []byte, x, y int) int {
	at := func(x, y int) int { return int(plane[img.COffset(x, y)]) }
	beside := func(i, length int) int { return min(max(i+i%2*2-1, 0), length-1) }
	otherX, otherY := beside(x, img.Rect.Max.X), beside(y, img.Rect.Max.Y)
	switch img.SubsampleRatio {
	case image.YCbCrSubsampleRatio422:
		return (3*at(x, y) + at(otherX, y) + 1 + x%2) >> 2
	case image.YCbCrSubsampleRatio440:
		return (3*at(x, y) + at(x, otherY) + 1 + y%2) >> 2
	case image.YCbCrSubsampleRatio420:
		return (9*at(x, y) + 3*at(x, otherY) + 3*at(otherX, y) + at(otherX, otherY) + 8 - x%2) >> 4
	}
	return at(x, y)
}

func clamp(value int) byte { return byte(min(max(value, 0), 255)) }

// remap returns an image of the given size, each of whose pixels is the one of p that from names.
func (p RGB) remap(width, height int, from func(x, y int) (int, int)) RGB {
	q := newRGB(width, height)
	for y := range height {
		for x := range width {
			copy(q.At(x, y), p.At(from(x, y)))
		}
	}
	return q
}

// Centre returns the middle of the image, which has to be at least as large.
func (p RGB) Centre(width, height int) RGB {
	left, top := (p.Width-width)/2, (p.Height-height)/2
	return p.remap(width, height, func(x, y int) (int, int) { return left + x, top + y })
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
