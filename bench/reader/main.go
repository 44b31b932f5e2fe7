// Reader measures package data on files that it generates in a temporary
// folder, and prints one line of JSON. Each case takes a process of its own,
// since peak memory is one of the figures.
//
//	go run ./bench/reader -case csv -mb 2000
//	go run ./bench/reader -case ctf -mb 2000
//	go run ./bench/reader -case shuffle -mb 2000
package main

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/data"
)

const mb = 1_000_000

type settings struct {
	name          string
	bytes, window int64
	batch         int
}

func main() {
	var s settings
	flag.StringVar(&s.name, "case", "csv", "csv or ctf for speed, memory and resuming; shuffle for how well a sorted file is mixed")
	size := flag.Int64("mb", 200, "the size of the file, in millions of bytes")
	window := flag.Int64("window", 64, "the shuffling window of csv and ctf, in millions of decoded bytes")
	flag.IntVar(&s.batch, "batch", 256, "the sequences in a batch")
	flag.Parse()
	s.bytes, s.window = *size*mb, *window*mb

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	result, err := run(ctx, s)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "reader:", err)
		os.Exit(1)
	}
	fmt.Printf("%s\n", result)
}

func run(ctx context.Context, s settings) ([]byte, error) {
	if s.name != "csv" && s.name != "ctf" && s.name != "shuffle" || s.bytes <= 0 || s.window <= 0 || s.batch <= 0 {
		return nil, errors.New("-case is csv, ctf or shuffle, and the sizes are positive")
	}
	dir, err := os.MkdirTemp("", "reprise-bench-")
	if err != nil {
		return nil, errors.WithStack(err)
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "data")
	header, record := csvHeader(), appendRow
	open := func() (*data.File, error) { return data.OpenCSV(ctx, path, data.CSVOptions{}) }
	if s.name == "ctf" {
		header, record = nil, appendSequence
		open = func() (*data.File, error) { return data.OpenCTF(ctx, path, data.CTFOptions{}) }
	}
	if err := generate(ctx, path, s.bytes, header, record); err != nil {
		return nil, err
	}
	if s.name == "shuffle" {
		result, err := measureShuffle(ctx, s, open)
		if err != nil {
			return nil, err
		}
		return json.Marshal(result)
	}
	result, err := measureSweep(ctx, s, open)
	if err != nil {
		return nil, err
	}
	return json.Marshal(result)
}
