package picture

import (
	"image"
	"image/color"
)

// Plain returns an image in 8 bits, from the origin on. It keeps the colour under a
// clear pixel, and interpolates chroma as libjpeg does, where package image would repeat it.
func Plain(img image.Image) *image.NRGBA { return plain(img, fullRange) }

// A colourRange turns luma and chroma into red, green and blue. Its factors have 16 bits of fraction.
type colourRange struct{ black, luma, red, greenByBlue, greenByRed, blue int }

// JPEG uses all values of a byte. WebP keeps to those of video, which package image does not know.
var (
	fullRange   = colourRange{0, 1 << 16, 91881, 22554, 46802, 116130}
	studioRange = colourRange{16, 76309, 104597, 25675, 53279, 132201}
)

func plain(img image.Image, r colourRange) *image.NRGBA {
	from := img.Bounds()
	at := func(x, y int) color.NRGBA {
		c := img.At(from.Min.X+x, from.Min.Y+y)
		if deep, ok := c.(color.NRGBA64); ok {
			return color.NRGBA{byte(deep.R >> 8), byte(deep.G >> 8), byte(deep.B >> 8), byte(deep.A >> 8)}
		}
		return color.NRGBAModel.Convert(c).(color.NRGBA)
	}
	if from.Min == (image.Point{}) {
		switch img := img.(type) {
		case *image.NRGBA:
			return img
		case *image.YCbCr:
			at = func(x, y int) color.NRGBA { return r.at(img, x, y, 255) }
		case *image.NYCbCrA:
			at = func(x, y int) color.NRGBA { return r.at(&img.YCbCr, x, y, img.A[img.AOffset(x, y)]) }
		}
	}
	result := image.NewNRGBA(image.Rectangle{Max: from.Size()})
	for y := range from.Dy() {
		for x := range from.Dx() {
			result.SetNRGBA(x, y, at(x, y))
		}
	}
	return result
}

func (r colourRange) at(img *image.YCbCr, x, y int, alpha byte) color.NRGBA {
	const half, shift = 1 << 15, 16
	luma := r.luma*(int(img.Y[img.YOffset(x, y)])-r.black) + half
	blue, red := chroma(img, img.Cb, x, y)-128, chroma(img, img.Cr, x, y)-128
	return color.NRGBA{clamp((luma + r.red*red) >> shift), clamp((luma - r.greenByBlue*blue - r.greenByRed*red) >> shift), clamp((luma + r.blue*blue) >> shift), alpha}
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
