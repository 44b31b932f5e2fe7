package main

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"

	"github.com/pkg/errors"
)

const (
	features = 20
	classes  = 10
)

// generate writes records up to a size. Their labels rise through the file,
// which is the worst case for a shuffle.
func generate(ctx context.Context, path string, size int64, header []byte, record func(to []byte, rng *rand.Rand, id, label int64) []byte) error {
	file, err := os.Create(path)
	if err != nil {
		return errors.WithStack(err)
	}
	w, rng, text := bufio.NewWriterSize(file, 1<<20), rand.New(rand.NewPCG(1, 2)), header
	for id, written := int64(0), int64(0); written < size && err == nil; id++ {
		text = record(text, rng, id, written*classes/size)
		_, err = w.Write(text)
		written, text, err = written+int64(len(text)), text[:0], cmp.Or(err, ctx.Err())
	}
	return errors.WithStack(cmp.Or(err, w.Flush(), file.Close()))
}

// appendNumber appends a normal deviate with six decimals, several times faster than strconv.
func appendNumber(to []byte, rng *rand.Rand) []byte {
	const scale = 1_000_000
	n := int64(rng.NormFloat64() * scale)
	if n < 0 {
		to, n = append(to, '-'), -n
	}
	to = strconv.AppendInt(to, n/scale, 10)
	point := len(to)
	to = strconv.AppendInt(to, scale+n%scale, 10)
	to[point] = '.'
	return to
}

func csvHeader() (header []byte) {
	for i := range features {
		header = fmt.Appendf(header, "x%d,", i)
	}
	return append(header, "label\n"...)
}

func appendRow(to []byte, rng *rand.Rand, _, label int64) []byte {
	for range features {
		to = append(appendNumber(to, rng), ',')
	}
	return append(strconv.AppendInt(to, label, 10), '\n')
}

// appendSequence appends 1 to 20 steps with a dense and a sparse sample each, and one label.
func appendSequence(to []byte, rng *rand.Rand, id, label int64) []byte {
	for step := range 1 + rng.IntN(20) {
		to = append(strconv.AppendInt(to, id, 10), " |x"...)
		for range features {
			to = appendNumber(append(to, ' '), rng)
		}
		to = append(strconv.AppendInt(append(to, " |word "...), rng.Int64N(50_000), 10), ":1"...)
		if step == 0 {
			to = fmt.Appendf(to, " |label %d:1", label)
		}
		to = append(to, '\n')
	}
	return to
}
