package parquet

import (
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
)

// emptyAllowed takes no bytes for no bytes. Writers mark a version 2 page of nulls
// alone as compressed, though it has no values to compress.
type emptyAllowed struct{ compress.Codec }

func (c emptyAllowed) Decode(dst, src []byte) ([]byte, error) {
	if len(src) == 0 {
		return dst[:0], nil
	}
	return c.Codec.Decode(dst, src)
}

func codecs() (all []compress.Codec) {
	for _, codec := range []compress.Codec{&parquet.Snappy, &parquet.Gzip, &parquet.Brotli, &parquet.Zstd, &parquet.Lz4Raw} {
		all = append(all, emptyAllowed{codec})
	}
	return all
}
