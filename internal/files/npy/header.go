// Package npy reads and writes the parts of NumPy's .npy format: a header, and
// elements. Its Element also describes those of other raw formats.
package npy

import (
	"encoding/binary"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
)

// Magic is what a .npy file starts with.
const Magic = "\x93NUMPY"

const (
	maxHeaderBytes = 1 << 16
	maxRank        = 64
	alignment      = 64
)

// Header describes the array that follows it.
type Header struct {
	Element Element
	Shape   array.Shape
	Fortran bool
	Size    int64 // of the header itself
}

// The entries of the header's Python dictionary.
var (
	descrEntry = regexp.MustCompile(`['"]descr['"]\s*:\s*(?:['"]([^'"]*)['"]|(\[))`)
	orderEntry = regexp.MustCompile(`['"]fortran_order['"]\s*:\s*(True|False)`)
	shapeEntry = regexp.MustCompile(`['"]shape['"]\s*:\s*\(([^)]*)\)`)
)

// ReadHeader reads a header of version 1, 2 or 3, and no more.
func ReadHeader(r io.Reader) (Header, error) {
	var start [12]byte
	n, err := io.ReadFull(r, start[:10])
	if strings.HasPrefix(string(start[:n]), "PK") {
		return Header{}, errors.New("this is a .npz or zip archive, not a .npy file: unzip it, or open it with data.OpenNPZ")
	}
	if !strings.HasPrefix(Magic, string(start[:min(n, len(Magic))])) {
		return Header{}, errors.New("this is not a .npy file")
	}
	if version := start[6]; err == nil && (version == 2 || version == 3) {
		_, err = io.ReadFull(r, start[10:])
		n = len(start)
	} else if err == nil && version != 1 {
		return Header{}, errors.Errorf("version %d of the .npy format is not supported", version)
	}
	length := binary.LittleEndian.Uint32(start[8:])
	if length > maxHeaderBytes {
		return Header{}, errors.Errorf("the header claims %d bytes, more than the limit of %d", length, maxHeaderBytes)
	}
	text := make([]byte, length)
	if err == nil {
		_, err = io.ReadFull(r, text)
	}
	if err != nil {
		return Header{}, errors.Wrap(err, "the header is truncated")
	}
	h, err := parseHeader(string(text))
	h.Size = int64(n + len(text))
	return h, err
}

func parseHeader(text string) (h Header, err error) {
	descr, order, shape := descrEntry.FindStringSubmatch(text), orderEntry.FindStringSubmatch(text), shapeEntry.FindStringSubmatch(text)
	if descr == nil || order == nil || shape == nil {
		return h, errors.Errorf("the header is corrupt: %.80q", text)
	}
	if descr[2] != "" {
		return h, errors.New("structured arrays are not supported: save each field as an array of its own")
	}
	if h.Element, err = parseElement(descr[1]); err != nil {
		return h, err
	}
	h.Fortran = order[1] == "True"
	for _, axis := range strings.Fields(strings.ReplaceAll(shape[1], ",", " ")) {
		n, err := strconv.Atoi(strings.TrimSuffix(axis, "L")) // Python 2 wrote 3L
		if err != nil || len(h.Shape) == maxRank {
			return h, errors.Errorf("the header has the shape (%.80s)", shape[1])
		}
		h.Shape = append(h.Shape, n)
	}
	return h, h.Shape.Check()
}

// DataSize returns the bytes that the elements take.
func (h Header) DataSize() int64 { return int64(h.Shape.Size()) * int64(h.Element.Size) }

// CheckSize returns an error unless a file of that size holds exactly the array.
func (h Header) CheckSize(size int64) error {
	switch have := size - h.Size; {
	case have < h.DataSize():
		return errors.Errorf("the file is truncated or corrupt: its header claims %d bytes for the shape %v, but %d follow", h.DataSize(), h.Shape, have)
	case have > h.DataSize():
		return errors.Errorf("the file is corrupt or holds more than one array: its header claims %d bytes for the shape %v, but %d follow", h.DataSize(), h.Shape, have)
	}
	return nil
}

// Encode returns the header of an array in C order, as NumPy writes it.
func (h Header) Encode() ([]byte, error) {
	if len(h.Shape) > maxRank {
		return nil, errors.Errorf("a .npy file has at most %d axes, not %d", maxRank, len(h.Shape))
	}
	shape := strings.ReplaceAll(strings.Trim(h.Shape.String(), "[]"), " ", ", ")
	if len(h.Shape) == 1 {
		shape += ","
	}
	text := fmt.Sprintf("{'descr': '%v', 'fortran_order': False, 'shape': (%s), }", h.Element, shape)
	start := []byte(Magic + "\x01\x00")
	used := len(start) + 2 + len(text) + 1
	text += strings.Repeat(" ", -used&(alignment-1)) + "\n"
	return append(binary.LittleEndian.AppendUint16(start, uint16(len(text))), text...), nil
}
