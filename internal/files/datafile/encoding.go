package datafile

import (
	"bytes"
	"context"
	"io"

	"github.com/pkg/errors"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"github.com/reprise-ml/reprise/internal/files/npy"
)

const (
	sniffBytes = 64 << 10
	utf8Mark   = "\xef\xbb\xbf"
)

// foreign lists the starts of files that users take for text.
var foreign = []struct{ magic, what string }{
	{"PK\x03\x04", "a zip archive or an Excel workbook: unpack it, or save it as CSV"},
	{"\xd0\xcf\x11\xe0", "an Excel workbook: save it as CSV"},
	{"PAR1\x15", "a Parquet file: open it with package data/parquet"},
	{npy.Magic, "a .npy file"},
	{"\x28\xb5\x2f\xfd", "compressed with zstd: only gzip is read"},
	{"\xfd7zXZ", "compressed with xz: only gzip is read"},
	{"BZh91AY&SY", "compressed with bzip2: only gzip is read"},
}

// AsText converts content that is UTF-16 or UTF-32, or whose lines end in CR
// alone, to UTF-8 with LF. It returns the offset after any byte-order mark.
func (f *File) AsText(ctx context.Context) (start int64, err error) {
	head, err := f.Head(sniffBytes)
	if err != nil {
		return 0, err
	}
	for _, kind := range foreign {
		if bytes.HasPrefix(head, []byte(kind.magic)) {
			return 0, errors.Errorf("%s is not text but %s", f.Path, kind.what)
		}
	}
	if wide, name, unit := wideEncoding(head); wide != nil {
		if f.Size%unit != 0 {
			return 0, errors.Errorf("%s is %s, but truncated in the middle of a character", f.Path, name)
		}
		if err := f.decode(ctx, wide, name); err != nil {
			return 0, err
		}
		if head, err = f.Head(sniffBytes); err != nil {
			return 0, err
		}
	}
	if endsLinesInCR(head) {
		f.Notes = append(f.Notes, "lines end in CR")
		if err := f.replace(ctx, lineFeeds{f.Reader(0)}); err != nil {
			return 0, errors.Wrap(err, f.Path)
		}
	}
	for bytes.HasPrefix(head[start:], []byte(utf8Mark)) {
		start += int64(len(utf8Mark))
	}
	return start, nil
}

// endsLinesInCR reports whether the first line and most others end in CR alone. Such a
// file may still have an LF at its end, added by another tool, or inside its cells.
func endsLinesInCR(head []byte) bool {
	first, _, found := bytes.Cut(head, []byte("\n"))
	if !found {
		return bytes.Contains(bytes.TrimSuffix(head, []byte("\r")), []byte("\r"))
	}
	alone := 0
	for line := range bytes.Lines(head) {
		alone += bytes.Count(bytes.Trim(line, "\r\n"), []byte("\r"))
	}
	return bytes.Contains(bytes.Trim(first, "\r"), []byte("\r")) && alone > bytes.Count(bytes.TrimRight(head, "\r\n"), []byte("\n"))
}

// FromWindows1252 converts the content from Windows-1252 to UTF-8.
func (f *File) FromWindows1252(ctx context.Context) error {
	return f.decode(ctx, charmap.Windows1252, "Windows-1252 (it is not UTF-8)")
}

func (f *File) decode(ctx context.Context, from encoding.Encoding, name string) error {
	f.Notes = append(f.Notes, "read as "+name)
	return errors.Wrap(f.replace(ctx, from.NewDecoder().Reader(f.Reader(0))), f.Path)
}

// wideEncoding recognizes UTF-16 and UTF-32 by a byte-order mark, or UTF-16 by
// the zero half that most characters of a data file have.
func wideEncoding(head []byte) (_ encoding.Encoding, name string, unit int64) {
	var zeros [2]int
	for i, b := range head {
		if b == 0 {
			zeros[i%2]++
		}
	}
	starts := func(mark string) bool { return bytes.HasPrefix(head, []byte(mark)) }
	mostly := func(half int) bool { return zeros[half] > len(head)/4 && zeros[1-half] <= len(head)/40 }
	switch {
	case starts("\xff\xfe\x00\x00"), starts("\x00\x00\xfe\xff"):
		return utf32.UTF32(utf32.LittleEndian, utf32.UseBOM), "UTF-32", 4
	case starts("\xff\xfe"), starts("\xfe\xff"), mostly(1):
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), "UTF-16", 2
	case mostly(0):
		return unicode.UTF16(unicode.BigEndian, unicode.UseBOM), "UTF-16", 2
	}
	return nil, "", 0
}

// lineFeeds turns each CR into LF.
type lineFeeds struct{ io.Reader }

func (r lineFeeds) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	for i, b := range p[:n] {
		if b == '\r' {
			p[i] = '\n'
		}
	}
	return n, err
}
