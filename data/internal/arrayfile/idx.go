package arrayfile

import (
	"encoding/binary"
	"io"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/internal/files/npy"
)

var idxElements = map[byte]npy.Element{
	0x08: {Kind: 'u', Size: 1},
	0x09: {Kind: 'i', Size: 1},
	0x0b: {Kind: 'i', Size: 2, Big: true},
	0x0c: {Kind: 'i', Size: 4, Big: true},
	0x0d: {Kind: 'f', Size: 4, Big: true},
	0x0e: {Kind: 'f', Size: 8, Big: true},
}

func isIDX(head []byte) bool {
	return len(head) >= 4 && head[0] == 0 && head[1] == 0 && idxElements[head[2]].Size > 0
}

// ReadIDXHeader reads the header of an IDX file, the format of MNIST.
func ReadIDXHeader(r io.Reader) (npy.Header, error) {
	var magic [4]byte
	if _, err := io.ReadFull(r, magic[:]); err != nil {
		return npy.Header{}, errors.Wrap(err, "the header is truncated")
	}
	if !isIDX(magic[:]) {
		return npy.Header{}, errors.Errorf("this is not an IDX file: it starts with % x", magic)
	}
	axes := make([]uint32, magic[3])
	if err := binary.Read(r, binary.BigEndian, axes); err != nil {
		return npy.Header{}, errors.Wrap(err, "the header is truncated")
	}
	h := npy.Header{Element: idxElements[magic[2]], Size: int64(len(magic) + 4*len(axes))}
	for _, n := range axes {
		h.Shape = append(h.Shape, int(n))
	}
	return h, errors.Wrap(h.Shape.Check(), "the header is corrupt")
}
