// Package tensorboard writes scalars as TensorBoard's event files: TFRecords of
// protocol buffers. It encodes the few fields itself, so that training links no protobuf library.
package tensorboard

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/pkg/errors"
)

// The keys of fields in TensorFlow's event.proto and summary.proto: a number times 8, plus a wire type.
const (
	eventWallTime    = 1<<3 | 1
	eventStep        = 2 << 3
	eventFileVersion = 3<<3 | 2
	eventSummary     = 5<<3 | 2
	eventSessionLog  = 7<<3 | 2
	sessionStatus    = 1 << 3
	summaryValue     = 1<<3 | 2
	valueTag         = 1<<3 | 2
	valueSimple      = 2<<3 | 5

	statusStart = 1
)

// Log is an event file that is open for writing.
type Log struct{ file *os.File }

// Open starts a new file in dir. TensorBoard then drops what older files there say of firstStep and later ones.
func Open(dir string, firstStep int) (*Log, error) {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, errors.WithStack(err)
	}
	now := time.Now() // Files are read in the order of their names.
	name := fmt.Sprintf("events.out.tfevents.%010d.%09d", now.Unix(), now.Nanosecond())
	file, err := os.OpenFile(filepath.Join(dir, name), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return nil, errors.WithStack(err)
	}
	version := event(0, eventFileVersion, []byte("brain.Event:2"))
	if _, err := file.Write(append(version, event(firstStep, eventSessionLog, []byte{sessionStatus, statusStart})...)); err != nil {
		file.Close()
		return nil, errors.WithStack(err)
	}
	return &Log{file}, nil
}

// Append writes the values of one step, by their tags.
func (l *Log) Append(step int, scalars map[string]float64) error {
	var summary []byte
	for _, tag := range slices.Sorted(maps.Keys(scalars)) {
		value := append(withField(nil, valueTag, []byte(tag)), valueSimple)
		summary = withField(summary, summaryValue, binary.LittleEndian.AppendUint32(value, math.Float32bits(float32(scalars[tag]))))
	}
	_, err := l.file.Write(event(step, eventSummary, summary))
	return errors.WithStack(err)
}

// Close closes the file.
func (l *Log) Close() error { return errors.WithStack(l.file.Close()) }

func withField(message []byte, key byte, content []byte) []byte {
	return append(binary.AppendUvarint(append(message, key), uint64(len(content))), content...)
}

// event returns a whole record.
func event(step int, key byte, content []byte) []byte {
	seconds := float64(time.Now().UnixMicro()) / 1e6
	message := binary.LittleEndian.AppendUint64([]byte{eventWallTime}, math.Float64bits(seconds))
	message = withField(binary.AppendUvarint(append(message, eventStep), uint64(step)), key, content)
	return append(withChecksum(binary.LittleEndian.AppendUint64(nil, uint64(len(message)))), withChecksum(message)...)
}

func withChecksum(data []byte) []byte {
	sum := crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli))
	return binary.LittleEndian.AppendUint32(data, (sum>>15|sum<<17)+0xa282ead8)
}
