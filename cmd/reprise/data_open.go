package main

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"flag"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/data"
	"github.com/reprise-ml/reprise/data/images"
	"github.com/reprise-ml/reprise/data/parquet"
	"github.com/reprise-ml/reprise/internal/datafile"
)

var dataFormats = []string{"csv", "jsonl", "parquet", "ctf", "idx", "npy", "text", "bytes", "images"}

// readFlags holds the flags that say how to read a data file.
type readFlags struct {
	format string
	size   int
	csv    data.CSVOptions // also the options that other formats share
}

func choiceFlag(flags *flag.FlagSet, name, usage string, choices []string, set func(i int)) {
	list := strings.Join(choices, ", ")
	flags.Func(name, usage+": "+list, func(text string) error {
		i := slices.Index(choices, text)
		if i < 0 {
			return errors.Errorf("choose among %s", list)
		}
		set(i)
		return nil
	})
}

func listFlag(flags *flag.FlagSet, name, usage string, set func(items []string)) {
	flags.Func(name, usage+", parted by commas", func(text string) error { set(strings.Split(text, ",")); return nil })
}

// registerTable registers the flags that read a table and keep all of its rows.
func (f *readFlags) registerTable(flags *flag.FlagSet) {
	o := &f.csv
	choiceFlag(flags, "delimiter", "the `name` of a table's delimiter", []string{"comma", "tab", "semicolon", "pipe", "space"}, func(i int) { o.Delimiter = ",\t;| "[i] })
	choiceFlag(flags, "decimal", "the `name` of a table's decimal mark", []string{"point", "comma"}, func(i int) { o.Decimal = ".,"[i] })
	choiceFlag(flags, "header", "`whether` a table has a header", []string{"detect", "yes", "no"}, func(i int) { o.Header = data.Header(i) })
	listFlag(flags, "missing-spellings", "the `cells` of a table that are missing values", func(items []string) { o.Missing.Spellings = items })
	listFlag(flags, "columns", "the `names` of the columns to read", func(items []string) { o.Columns = items })
	listFlag(flags, "text", "the `names` of a table's columns to read as text", func(items []string) {
		o.Types = map[string]array.DType{}
		for _, name := range items {
			o.Types[name] = array.String
		}
	})
	flags.BoolVar(&o.NoQuotes, "no-quotes", false, "take the quotes in a table as plain text")
	flags.IntVar(&o.SkipLines, "skip-lines", 0, "skip so many `lines` at the top of a table")
	flags.IntVar(&o.Limits.LineBytes, "max-line", datafile.DefaultLineBytes, "the most `bytes` in a line")
	flags.IntVar(&o.Limits.Streams, "max-streams", datafile.DefaultStreams, "the most `columns` or streams")
	flags.Int64Var(&o.Limits.DecodedBytes, "max-chunk", datafile.DefaultDecodedBytes, "the most `bytes` in a decoded chunk")
	flags.Int64Var(&o.Limits.SpoolBytes, "max-spool", datafile.DefaultSpoolBytes, "the most `bytes` that gzip may unpack to")
}

func (f *readFlags) register(flags *flag.FlagSet) {
	f.registerTable(flags)
	o := &f.csv
	choiceFlag(flags, "format", "the file's `format`, if it is not detected", dataFormats, func(i int) { f.format = dataFormats[i] })
	choiceFlag(flags, "missing", "the `policy` for missing values", []string{"keep", "fill", "drop", "refuse"}, func(i int) { o.Missing.Policy = data.MissingPolicy(i) })
	flags.Float64Var(&o.Missing.Fill, "fill", 0, "the `number` that -missing fill puts in")
	flags.IntVar(&o.BadLines, "bad-lines", 0, "leave out up to so many faulty `lines`")
	flags.StringVar(&o.IndexCache, "index-cache", "", "keep the index of a text file in this `folder`")
	flags.IntVar(&f.size, "image-size", 0, "stretch images to so many `pixels` square")
	flags.IntVar(&o.Limits.Dimension, "max-dimension", datafile.DefaultDimension, "the most `elements` in a sample")
}

// flagNames maps the options that package data's errors suggest to their flags.
var flagNames = strings.NewReplacer(
	"set Decimal", "set -decimal", "set Header", "set -header", "set NoQuotes", "set -no-quotes",
	"set SkipLines, or Delimiter", "set -skip-lines, or -delimiter", "in Columns", "in -columns",
	"Missing.Spellings", "-missing-spellings", "set the column's type to string", "name the column in -text",
	"set Height and Width", "set -image-size", "Limits.LineBytes", "-max-line", "Limits.Dimension", "-max-dimension",
	"Limits.Streams", "-max-streams", "Limits.DecodedBytes", "-max-chunk", "Limits.SpoolBytes", "-max-spool",
)

func withFlagNames(err error) error {
	if errors.Is(err, context.Canceled) {
		return err
	}
	return errors.New(flagNames.Replace(strings.TrimPrefix(err.Error(), "data: ")))
}

func (f *readFlags) open(ctx context.Context, path string) (data.Source, error) {
	format, o := f.format, f.csv
	if format == "" {
		format = detectFormat(path)
	}
	switch format {
	case "csv":
		return data.OpenCSV(ctx, path, o)
	case "jsonl":
		return data.OpenJSONL(ctx, path, data.JSONLOptions{FileOptions: o.FileOptions, Columns: o.Columns, Missing: o.Missing})
	}
	src, err := f.openOther(ctx, path, format)
	if err != nil || len(o.Columns) == 0 && o.Missing.Policy == data.KeepMissing {
		return src, err
	}
	if len(o.Columns) > 0 {
		src = data.Select(src, o.Columns...)
	}
	return o.Missing.Apply(ctx, src)
}

func (f *readFlags) openOther(ctx context.Context, path, format string) (data.Source, error) {
	o := f.csv.FileOptions
	switch format {
	case "parquet":
		return parquet.Open(ctx, path, parquet.Options{Columns: f.csv.Columns, Limits: o.Limits})
	case "ctf": // as float64, so that the sums are those of the numbers as written
		return data.OpenCTF(ctx, path, data.CTFOptions{FileOptions: o, DType: array.Float64})
	case "idx":
		return data.OpenIDX(ctx, path, "data", o)
	case "npy":
		return data.OpenNPY(ctx, path, "data", o)
	case "images":
		return images.Open(ctx, path, images.Options{Height: f.size, Width: f.size, Limits: o.Limits})
	}
	return data.OpenText(ctx, path, data.TextOptions{FileOptions: o, Bytes: format == "bytes"})
}

var (
	formatsByExtension = map[string]string{
		".csv": "csv", ".tsv": "csv", ".tab": "csv", ".psv": "csv", ".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "jsonl",
		".parquet": "parquet", ".ctf": "ctf", ".idx": "idx", ".npy": "npy", ".npz": "npy",
	}
	idxStart = regexp.MustCompile(`^\x00\x00[\x08\x09\x0b-\x0e]`)
	ctfStart = regexp.MustCompile(`^\d*[ \t]*\|(#|[^\s|\d][^\s|]*\s|[^\s|]+[ \t]+[-+.\d])`)
)

// detectFormat goes by a file's magic number, its extension, and last its text.
func detectFormat(path string) string {
	info, err := os.Stat(path)
	if err == nil && info.IsDir() {
		return "images"
	}
	var head []byte
	if err == nil && info.Mode().IsRegular() { // reading a pipe would use it up
		head = readHead(path)
	}
	extension := filepath.Ext(strings.TrimSuffix(strings.ToLower(path), ".gz"))
	// Without zeros and a byte-order mark, UTF-16 looks enough like ASCII.
	text := bytes.TrimLeft(bytes.ReplaceAll(head, []byte{0}, nil), "\ufeff\xff \t\r\n")
	switch {
	case bytes.HasPrefix(head, []byte("PAR1\x15")):
		return "parquet"
	case bytes.HasPrefix(head, []byte("\x93NUMPY")):
		return "npy"
	case idxStart.Match(head):
		return "idx"
	case formatsByExtension[extension] != "":
		return formatsByExtension[extension]
	case bytes.HasPrefix(text, []byte("{")):
		return "jsonl"
	case ctfStart.Match(text):
		return "ctf"
	case (extension == ".txt" || extension == ".md") && !looksTabular(text):
		return "text"
	}
	return "csv"
}

// readHead returns the start of a file's content. Its reader reports any fault.
func readHead(path string) []byte {
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	var content io.Reader = io.NewSectionReader(file, 0, 1<<20)
	if plain, err := gzip.NewReader(bufio.NewReader(file)); err == nil {
		content = plain
	}
	head, _ := io.ReadAll(io.LimitReader(content, 64<<10))
	return head
}

// looksTabular reports whether most lines have a delimiter equally often.
func looksTabular(text []byte) bool {
	lines := bytes.FieldsFunc(text, func(r rune) bool { return r == '\n' || r == '\r' })
	for _, delimiter := range []byte("\t,;|") {
		counts := map[int]int{}
		for _, line := range lines {
			n := bytes.Count(line, []byte{delimiter})
			if counts[n]++; n > 0 && counts[n] > 1 && 3*counts[n] >= 2*len(lines) {
				return true
			}
		}
	}
	return false
}
