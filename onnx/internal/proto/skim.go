package proto

import (
	"bufio"
	"encoding/binary"
	"io"
	"io/fs"
	"os"
	"slices"
	"strconv"

	"github.com/pkg/errors"
	"google.golang.org/protobuf/encoding/protowire"
)

// ownLocation is where a skimmed model says that its large tensors are. No file has such a name.
const ownLocation = "\x00model"

// Skim reads a model's file without the elements of its large tensors, which become
// external data. The returned folder has those, and else the files of the given one.
// What is damaged is passed on as it is, for DecodeModel to explain.
func Skim(file *os.File, size int64, folder fs.FS) ([]byte, fs.FS, error) {
	s := skimmer{file: io.NewSectionReader(file, 0, size), buffer: bufio.NewReader(nil)}
	s.seek(0)
	skimmed := s.message(nil, modelMessage, size, 0)
	return skimmed, withModel{folder, modelFile{file, s.file}}, errors.WithStack(s.err)
}

type messageKind int

const (
	modelMessage messageKind = iota + 1
	graphMessage
	functionMessage
	nodeMessage
	attributeMessage
	tensorMessage
)

// leadsToTensors lists the fields on the way to a tensor.
var leadsToTensors = map[messageKind]map[protowire.Number]messageKind{
	modelMessage:     {7: graphMessage, 25: functionMessage},
	graphMessage:     {1: nodeMessage, 5: tensorMessage},
	functionMessage:  {7: nodeMessage},
	nodeMessage:      {5: attributeMessage},
	attributeMessage: {5: tensorMessage, 6: graphMessage},
}

// unread lists fields that DecodeModel would pass over. They can take more bytes than the rest:
// the types of inner values, and the documentation and the metadata of nodes.
var unread = map[messageKind][]protowire.Number{graphMessage: {13}, nodeMessage: {6, 9}}

// longestKept bounds the fields that are read without a look inside.
const longestKept = 256

type skimmer struct {
	file   *io.SectionReader
	buffer *bufio.Reader
	at     int64
	err    error
}

func (s *skimmer) seek(to int64) {
	s.at = to
	s.buffer.Reset(io.NewSectionReader(s.file, to, s.file.Size()-to))
}

// skip goes forward to a position.
func (s *skimmer) skip(to int64) {
	if to-s.at > int64(s.buffer.Buffered()) {
		s.seek(to)
		return
	}
	_, _ = s.buffer.Discard(int(to - s.at)) // It cannot fail on what is buffered.
	s.at = to
}

// keep appends the file up to a position.
func (s *skimmer) keep(kept []byte, end int64) []byte {
	start, count := len(kept), int(end-s.at)
	if start+count+longestKept > cap(kept) { // Left to append, it would grow by quarters, and leave four times its size behind.
		kept = slices.Grow(kept, start+count+longestKept)
	}
	kept = kept[:start+count]
	if _, err := io.ReadFull(s.buffer, kept[start:]); err != nil {
		s.err = err
	}
	s.at = end
	return kept
}

// A header tells where the value of a field lies. For a varint, it has the value too.
type header struct {
	number     protowire.Number
	wire       protowire.Type
	bits       uint64
	start, end int64
}

// peek reports false if no whole field comes next, before a position.
func (s *skimmer) peek(end int64) (h header, ok bool) {
	next, _ := s.buffer.Peek(2 * binary.MaxVarintLen64) // Reading will meet any error again.
	var tag, length int
	if h.number, h.wire, tag = protowire.ConsumeTag(next); tag < 0 || s.err != nil {
		return h, false
	}
	switch h.start = s.at + int64(tag); h.wire {
	case protowire.VarintType:
		h.bits, length = protowire.ConsumeVarint(next[tag:])
	case protowire.BytesType:
		if h.bits, length = protowire.ConsumeVarint(next[tag:]); length < 0 || h.bits > MaxFileBytes {
			return h, false
		}
		h.start, length = h.start+int64(length), int(h.bits)
	case protowire.Fixed32Type, protowire.Fixed64Type:
		length = protowire.ConsumeFieldValue(h.number, h.wire, next[tag:])
	default:
		return h, false
	}
	h.end = h.start + int64(length)
	return h, length >= 0 && h.end <= end
}

func (s *skimmer) message(kept []byte, kind messageKind, end int64, depth int) []byte {
	if kind == tensorMessage {
		return s.tensor(kept, end)
	}
	for h, ok := s.peek(end); ok; h, ok = s.peek(end) {
		if slices.Contains(unread[kind], h.number) {
			s.skip(h.end)
			continue
		}
		inner := leadsToTensors[kind][h.number]
		if inner == 0 || h.end-h.start <= longestKept || depth > maxNesting {
			kept = s.keep(kept, h.end)
			continue
		}
		s.skip(h.start)
		// The length is known only afterwards, so it is padded to the five bytes that any takes.
		kept = append(protowire.AppendTag(kept, h.number, h.wire), 0x80, 0x80, 0x80, 0x80, 0)
		start := len(kept)
		kept = s.message(kept, inner, h.end, depth+1)
		for i := range 5 {
			kept[start-5+i] |= byte((len(kept)-start)>>(7*i)) & 0x7f
		}
	}
	return s.keep(kept, end)
}

// tensor leaves the elements out if they are one run of bytes, as raw data or a list of floats is.
func (s *skimmer) tensor(kept []byte, end int64) []byte {
	first, unchanged := s.at, len(kept)
	var elements header
	var dataType DataType
	for h, ok := s.peek(end); ok; h, ok = s.peek(end) {
		list, wire := listOf(dataType)
		isRun := h.wire == protowire.BytesType && (h.number == 9 || h.number == list && wire != protowire.VarintType)
		switch {
		case isRun && elements.end == 0 && h.end-h.start > longestKept:
			elements = h
			s.skip(h.end)
			continue
		case h.number == 2:
			dataType = DataType(h.bits)
		case isRun, h.number == 13, h.number == 14 && h.bits != 0:
			s.seek(first)
			return s.keep(kept[:unchanged], end)
		}
		kept = s.keep(kept, h.end)
	}
	if elements.end > 0 {
		place := new(Message).ints(14, 1).messages(13, entry("location", ownLocation),
			entry("offset", strconv.FormatInt(elements.start, 10)), entry("length", strconv.FormatUint(elements.bits, 10)))
		kept = append(kept, place.tail...)
	}
	return s.keep(kept, end)
}

// withModel is a folder that also has the model's own file.
type withModel struct {
	folder fs.FS
	model  modelFile
}

func (f withModel) Open(name string) (fs.File, error) {
	if name == ownLocation {
		return modelFile{f.model.File, io.NewSectionReader(f.model.SectionReader, 0, f.model.Size())}, nil
	}
	return f.folder.Open(name)
}

func (f withModel) Stat(name string) (fs.FileInfo, error) {
	if name == ownLocation {
		return f.model.Stat()
	}
	return fs.Stat(f.folder, name)
}

// A modelFile reads a file that stays open.
type modelFile struct {
	fs.File
	*io.SectionReader
}

func (f modelFile) Read(p []byte) (int, error) { return f.SectionReader.Read(p) }
func (modelFile) Close() error                 { return nil }
