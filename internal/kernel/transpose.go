package kernel

import (
	"unsafe"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/internal/raw"
)

const (
	// stripBytes is how much the assembly writes to each row of dst at a time.
	stripBytes = 32

	// A block of this size stays in cache until its lines have been used up.
	transposeRows, transposeCols = 64, 256

	firstLevelBytes = 32 << 10
)

// Transpose sets dst[j*dstStride+i] = src[i*srcStride+j] for i < rows and
// j < cols. dst and src must not overlap, and strides must not be negative.
func Transpose[T array.Element](dst, src []T, rows, cols, dstStride, srcStride int) {
	if rows <= 0 || cols <= 0 {
		return
	}
	if dstStride < 0 || srcStride < 0 {
		panic("kernel: negative stride")
	}
	_, _ = dst[(cols-1)*dstStride+rows-1], src[(rows-1)*srcStride+cols-1]
	routine, size := transposerFor[T](), sizeOf[T]()
	strip := stripBytes / size
	if routine == nil || rows < strip {
		transposeGo(dst, src, rows, cols, dstStride, srcStride)
		return
	}
	// Each strip writes a part of a line to each row of dst, and the next should find those lines near.
	width := min(max(firstLevelBytes/max(footprint(dstStride*size), 1), raw.CacheLine/size), transposeCols)
	for i := 0; i < rows; {
		// The last strip overlaps the one before, if it would be short.
		i = min(i, rows-strip)
		height := min(transposeRows, (rows-i)&^(strip-1))
		for j := 0; j < cols; j += width {
			routine(noEscape(&transfer{
				dst: unsafe.Pointer(&dst[j*dstStride+i]), dstStride: dstStride * size,
				src: unsafe.Pointer(&src[i*srcStride+j]), srcStride: srcStride * size,
				rows: height, cols: min(width, cols-j),
			}))
		}
		i += height
	}
}

// transposerFor returns the routine that moves elements of T's size, or nil.
func transposerFor[T array.Element]() func(*transfer) {
	switch sizeOf[T]() {
	case 4:
		return active.float32.transpose
	case 8:
		// A string has this size only on 32-bit systems, which have no assembly.
		return active.float64.transpose
	default:
		return nil
	}
}

func transposeGo[T array.Element](dst, src []T, rows, cols, dstStride, srcStride int) {
	const strip = 8
	if rows == 3 { // The colours of an image, for which the inner loop below would be too short.
		red, green, blue := src[:cols], src[srcStride:][:cols], src[2*srcStride:][:cols]
		for j := range red {
			pixel := (*[3]T)(dst[j*dstStride:])
			pixel[0], pixel[1], pixel[2] = red[j], green[j], blue[j]
		}
		return
	}
	if rows < strip/2 {
		for i := range rows {
			for j, v := range src[i*srcStride:][:cols] {
				dst[j*dstStride+i] = v
			}
		}
		return
	}
	for top := 0; top < rows; top += strip {
		height := min(strip, rows-top)
		for j := range cols {
			out, in := dst[j*dstStride+top:][:height], src[top*srcStride+j:]
			for i := range out {
				out[i] = in[i*srcStride]
			}
		}
	}
}
