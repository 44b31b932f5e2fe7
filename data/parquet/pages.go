package parquet

import (
	"bufio"
	"cmp"
	"io"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/internal/errs/advice"
	"github.com/reprise-ml/reprise/internal/files/datafile"
)

// checkPages reads the page headers of a column of a row group. The library
// allocates whatever they claim, so they are checked first.
func (f *File) checkPages(group int, c *column, limit int64) error {
	meta := &f.reader.Metadata().RowGroups[group].Columns[c.place].MetaData
	start := cmp.Or(meta.DictionaryPageOffset, meta.DataPageOffset)
	if start < 0 || meta.TotalCompressedSize < 0 || meta.TotalCompressedSize > f.file.Content.Size-start {
		return errors.Errorf("it claims %d bytes at offset %d, but the file has %d", meta.TotalCompressedSize, start, f.file.Content.Size)
	}
	for end := start + meta.TotalCompressedSize; start < end; {
		section := io.NewSectionReader(f.file.Content, start, end-start)
		buffered := bufio.NewReader(section)
		var h format.PageHeader
		if err := thrift.NewDecoder(new(thrift.CompactProtocol).NewReader(buffered)).Decode(&h); err != nil {
			return errors.Wrap(err, "a page header is corrupt")
		}
		read, _ := section.Seek(0, io.SeekCurrent)
		start += read - int64(buffered.Buffered()) + int64(h.CompressedPageSize)
		values, size := int64(max(h.DataPageHeader.V.NumValues, h.DataPageHeaderV2.V.NumValues)), int64(h.UncompressedPageSize)
		switch {
		case h.CompressedPageSize < 0 || start > end || values > meta.NumValues || int64(h.DictionaryPageHeader.V.NumValues) > 8*size:
			return errors.New("a page is corrupt: it claims more than its column holds")
		case size > limit || values > limit/valueBytes:
			return datafile.PastLimit(advice.RaiseDecodedBytes, "a page claims %d values in %d bytes, more than fit in %d", values, size, limit)
		}
	}
	return nil
}
