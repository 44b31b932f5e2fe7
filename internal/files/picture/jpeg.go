package picture

import (
	"bytes"
	"encoding/binary"
	"image"
	"image/jpeg"
	"slices"

	"github.com/pkg/errors"
)

// In a scan of one component, a restart interval counts that component's blocks (T.81, A.2.2).
// image/jpeg counts whole MCUs there, which is wrong if the component has several blocks in
// one, as brightness does in most progressive photos. In a grey picture the two agree. So
// such a component is taken out into a grey JPEG of its own, and its plane is put back.

// The markers of segments.
const (
	baselineFrame, extendedFrame, progressiveFrame = 0xc0, 0xc1, 0xc2
	huffmanTables                                  = 0xc4
	firstRestart, lastRestart                      = 0xd0, 0xd7
	startOfImage, endOfImage                       = 0xd8, 0xd9
	startOfScan, restartInterval                   = 0xda, 0xdd
)

var errNotYCbCr = errors.New("it is a subsampled RGB or CMYK JPEG in several scans with restart markers, which cannot be read; jpegtran rewrites it without loss")

type segment struct {
	marker byte
	body   []byte

	// Of a scan:
	coded    []byte
	interval int
}

// components returns the id and the table numbers of each component of a scan.
func (s *segment) components() [][]byte {
	return slices.Collect(slices.Chunk(s.body[1:len(s.body)-3], 2))
}

func (s *segment) isScanOf(id byte) bool {
	return s.marker == startOfScan && s.body[0] == 1 && s.body[1] == id
}

type component struct {
	id, quantizer byte
	across, down  int // blocks in an MCU
}

type jpegFile struct {
	segments      []segment
	width, height int
	components    []component
	progressive   bool
}

// parseJPEG cuts a file into segments. It returns nil for a malformed one, on which image/jpeg then reports.
func parseJPEG(content []byte) *jpegFile {
	f, interval := new(jpegFile), 0
	for rest := content[nextMarker(content, 2):]; len(rest) >= 2; {
		if rest[1] == endOfImage {
			return f
		}
		if len(rest) < 4 {
			break
		}
		end := 2 + int(binary.BigEndian.Uint16(rest[2:]))
		if end < 4 || end > len(rest) {
			break
		}
		s, next := segment{marker: rest[1], body: rest[4:end]}, nextMarker(rest, end)
		switch s.marker {
		case baselineFrame, extendedFrame, progressiveFrame:
			if f.components != nil || len(s.body) < 9 || len(s.body) != 6+3*int(s.body[5]) {
				return nil
			}
			f.height, f.width = int(binary.BigEndian.Uint16(s.body[1:])), int(binary.BigEndian.Uint16(s.body[3:]))
			f.progressive = s.marker == progressiveFrame
			for c := range slices.Chunk(s.body[6:], 3) {
				f.components = append(f.components, component{c[0], c[2], int(c[1] >> 4), int(c[1] & 15)})
			}
		case restartInterval:
			if len(s.body) != 2 {
				return nil
			}
			interval = int(binary.BigEndian.Uint16(s.body))
		case startOfScan:
			if len(s.body) < 6 || len(s.body) != 4+2*int(s.body[0]) {
				return nil
			}
			s.coded, s.interval = rest[end:next], interval
		}
		f.segments, rest = append(f.segments, s), rest[next:]
	}
	return nil
}

// nextMarker returns where the next segment starts, or the length of content.
func nextMarker(content []byte, at int) int {
	for ; ; at++ {
		i := bytes.IndexByte(content[at:], 0xff)
		if at += i; i < 0 || at+1 == len(content) {
			return len(content)
		}
		if m := content[at+1]; m != 0 && m != 0xff && (m < firstRestart || m > lastRestart) {
			return at
		}
	}
}

func decodeSegments(segments []segment) (image.Image, error) {
	content := []byte{0xff, startOfImage}
	for _, s := range segments {
		if s.marker == startOfScan {
			content = append(content, 0xff, restartInterval, 0, 4, byte(s.interval>>8), byte(s.interval))
		}
		content = binary.BigEndian.AppendUint16(append(content, 0xff, s.marker), uint16(2+len(s.body)))
		content = append(append(content, s.body...), s.coded...)
	}
	return jpeg.Decode(bytes.NewReader(append(content, 0xff, endOfImage)))
}

// miscounted reports whether image/jpeg would miss the restarts in a scan of c.
func (f *jpegFile) miscounted(c component) bool {
	return len(f.components) > 1 && c.across*c.down > 1 &&
		slices.ContainsFunc(f.segments, func(s segment) bool { return s.isScanOf(c.id) && s.interval > 0 })
}

func decodeJPEG(content []byte) (image.Image, error) {
	f := parseJPEG(content)
	if f == nil || !slices.ContainsFunc(f.components, f.miscounted) {
		return jpeg.Decode(bytes.NewReader(content))
	}
	others := slices.Clone(f.segments)
	for _, c := range f.components {
		if f.miscounted(c) {
			others = slices.DeleteFunc(others, func(s segment) bool { return s.isScanOf(c.id) })
		}
	}
	if !slices.ContainsFunc(others, func(s segment) bool { return s.marker == startOfScan }) {
		others = f.blank(others)
	}
	img, err := decodeSegments(others) // which also checks the frame, and the headers of these scans
	if err != nil {
		return nil, err
	}
	colour, ok := img.(*image.YCbCr)
	if !ok {
		return nil, errNotYCbCr
	}
	for i, c := range f.components {
		if !f.miscounted(c) {
			continue
		}
		grey, err := f.decodeAlone(c)
		if err != nil {
			return nil, err
		}
		plane, stride := [][]byte{colour.Y, colour.Cb, colour.Cr}[i], []int{colour.YStride, colour.CStride, colour.CStride}[i]
		for y := range grey.Rect.Dy() {
			copy(plane[y*stride:][:grey.Rect.Dx()], grey.Pix[y*grey.Stride:])
		}
	}
	return colour, nil
}

// blank makes a picture of headers alone, by a progressive scan that adds a zero bit to each block.
func (f *jpegFile) blank(headers []segment) []segment {
	for i, s := range headers {
		if s.marker == baselineFrame || s.marker == extendedFrame {
			headers[i].marker = progressiveFrame
		}
	}
	zeros := make([]byte, ceilDiv(f.width, 8)*ceilDiv(f.height, 8)/8+1)
	return append(headers, segment{marker: startOfScan, body: []byte{1, f.components[0].id, 0, 0, 0, 0x10}, coded: zeros})
}

// size returns the samples of c across and down. image/jpeg takes only frames whose first component has the most.
func (f *jpegFile) size(c component) (width, height int) {
	first := f.components[0]
	return ceilDiv(f.width*c.across, first.across), ceilDiv(f.height*c.down, first.down)
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }

func (f *jpegFile) decodeAlone(c component) (*image.Gray, error) {
	var (
		own    []segment
		tables dcTables
	)
	for _, s := range f.segments {
		switch s.marker {
		case baselineFrame, extendedFrame, progressiveFrame:
			w, h := f.size(c)
			s.body = []byte{s.body[0], byte(h >> 8), byte(h), byte(w >> 8), byte(w), 1, c.id, 0x11, c.quantizer}
		case huffmanTables:
			tables.read(s.body)
		case startOfScan:
			if !slices.ContainsFunc(s.components(), func(spec []byte) bool { return spec[0] == c.id }) {
				continue
			}
			if !s.isScanOf(c.id) {
				scan, err := f.ownDCScan(&s, c, &tables)
				if err != nil {
					return nil, err
				}
				own = append(own, scan...)
				continue
			}
		}
		own = append(own, s)
	}
	img, err := decodeSegments(own)
	if err != nil {
		return nil, err
	}
	return img.(*image.Gray), nil
}
