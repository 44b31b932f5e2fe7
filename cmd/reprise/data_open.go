package main

import (
	"context"
	"flag"
	"maps"
	"slices"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/data"
	"github.com/reprise-ml/reprise/data/arrow"
	"github.com/reprise-ml/reprise/data/images"
	"github.com/reprise-ml/reprise/data/parquet"
	"github.com/reprise-ml/reprise/data/xlsx"
	"github.com/reprise-ml/reprise/internal/errs/advice"
	"github.com/reprise-ml/reprise/internal/errs/origin"
	"github.com/reprise-ml/reprise/internal/files/datafile"
)

var dataFormats = []string{"csv", "jsonl", "parquet", "arrow", "xlsx", "ctf", "idx", "npy", "npz", "text", "bytes", "images"}

// readFlags holds the flags that say how to read a data file.
type readFlags struct {
	format         string
	sheet          string
	size           int
	skipUnreadable bool
	csv            data.CSVOptions // also the options that other formats share
}

// registerTable registers the flags that read a table and keep all of its rows.
func (f *readFlags) registerTable(flags *flag.FlagSet) {
	o := &f.csv
	choiceFlag(flags, "delimiter", "the `name` of a table's delimiter", []string{"comma", "tab", "semicolon", "pipe", "space"}, func(i int) { o.Delimiter = ",\t;| "[i] })
	choiceFlag(flags, "decimal", "the `name` of a table's decimal mark", []string{"point", "comma"}, func(i int) { o.Decimal = ".,"[i] })
	choiceFlag(flags, "header", "`whether` a table has a header", []string{"detect", "yes", "no"}, func(i int) { o.Header = data.Header(i) })
	listFlag(flags, "missing-spellings", "more `cells` of a table that are missing values", func(items []string) { o.Missing.Spellings = items })
	flags.BoolVar(&o.Missing.NoDefaults, "missing-no-defaults", false, "do not take NA, null and the like for missing values")
	flags.BoolVar(&o.Missing.NotNumbers, "missing-not-numbers", false, "take any text in a column of numbers for a missing value")
	listFlag(flags, "columns", "the `names` of the columns to read", func(items []string) { o.Columns = items })
	listFlag(flags, "text", "the `names` of a table's columns to read as text", f.setType(array.String))
	listFlag(flags, "float", "the `names` of a table's columns to read as float64", f.setType(array.Float64))
	listFlag(flags, "verbatim", "the `names` of a table's columns to read as text in which NA and the like are values", func(items []string) { o.Verbatim = items })
	choiceFlag(flags, "total", "`whether` a table's last row is a total, to leave out", []string{"detect", "yes", "no"}, func(i int) { o.Total = data.Total(i) })
	flags.StringVar(&f.sheet, "sheet", "", "the `name` of the sheet to read from a workbook")
	flags.BoolVar(&o.NoQuotes, "no-quotes", false, "take the quotes in a table as plain text")
	flags.IntVar(&o.SkipLines, "skip-lines", 0, "skip so many `lines` at the top of a table")
	flags.IntVar(&o.Limits.LineBytes, "max-line", datafile.DefaultLineBytes, "the most `bytes` in a line")
	flags.IntVar(&o.Limits.Streams, "max-streams", datafile.DefaultStreams, "the most `columns` or streams")
	flags.Int64Var(&o.Limits.DecodedBytes, "max-chunk", datafile.DefaultDecodedBytes, "the most `bytes` in a decoded chunk")
	flags.Int64Var(&o.Limits.SpoolBytes, "max-spool", datafile.DefaultSpoolBytes, "the most `bytes` that gzip may unpack to")
}

func (f *readFlags) setType(dtype array.DType) func(names []string) {
	return func(names []string) {
		if f.csv.Types == nil {
			f.csv.Types = map[string]array.DType{}
		}
		for _, name := range names {
			f.csv.Types[name] = dtype
		}
	}
}

func (f *readFlags) register(flags *flag.FlagSet) {
	f.registerTable(flags)
	o := &f.csv
	choiceFlag(flags, "format", "the file's `format`, if it is not detected", dataFormats, func(i int) { f.format = dataFormats[i] })
	choiceFlag(flags, "missing", "the `policy` for missing values", []string{"keep", "fill", "drop", "refuse"}, func(i int) { o.Missing.Policy = data.MissingPolicy(i) })
	flags.Float64Var(&o.Missing.Fill, "fill", 0, "the `number` that -missing fill puts in")
	flags.IntVar(&o.BadLines, "bad-lines", 0, "leave out up to so many faulty `lines`")
	flags.StringVar(&o.IndexCache, "index-cache", "", "keep the index of a text file in this `folder`")
	flags.BoolVar(&f.skipUnreadable, "skip-unreadable", false, "leave out the images that cannot be decoded")
	flags.IntVar(&f.size, "image-size", 0, "stretch images to so many `pixels` square")
	flags.IntVar(&o.Limits.Dimension, "max-dimension", datafile.DefaultDimension, "the most `elements` in a sample")
}

// flagFixes has, for each fix that names an option, the one that names its flag.
var flagFixes = map[advice.Fix]advice.Fix{
	advice.SetDecimal:        "set -decimal",
	advice.CorrectDecimal:    "correct it, or set -decimal",
	advice.CorrectNumber:     "correct it, add it to -missing-spellings, set -missing-not-numbers, or name the column in -text",
	advice.CorrectKind:       "correct it, set -bad-lines, or name the other keys in -columns",
	advice.SetHeader:         "set -header",
	advice.KeepTotal:         "to keep it, set -total no",
	advice.DropTotal:         "to leave it out, set -total yes",
	advice.SetVerbatim:       "if it is one, name the column in -verbatim",
	advice.SpellMissing:      "if those are missing values, add them to -missing-spellings",
	advice.ReadAsNumbers:     "to drop them, name the column in -float",
	advice.ReadAsText:        "correct them, or name the column in -text",
	advice.FillGaps:          "if they fit int64, -missing fill or -missing drop keeps them integers",
	advice.SetSkipLines:      "set -skip-lines, or -delimiter if that is not what parts the fields",
	advice.SetNoQuotes:       "if quotes are plain text in this file, set -no-quotes",
	advice.ChooseColumns:     "name the others in -columns",
	advice.SetImageSize:      "set -image-size to resize them",
	advice.SkipUnreadable:    "to leave such files out, set -skip-unreadable",
	advice.RaiseLineBytes:    "raise -max-line",
	advice.RaiseDimension:    "raise -max-dimension",
	advice.RaiseStreams:      "raise -max-streams",
	advice.RaiseDecodedBytes: "raise -max-chunk",
	advice.RaiseSpoolBytes:   "raise -max-spool",
}

// withFlagNames makes an error of package data one of the command.
func withFlagNames(err error) error {
	advice.Replace(err, flagFixes)
	return origin.Drop(err)
}

func (f *readFlags) open(ctx context.Context, path string) (data.Source, error) {
	format, o := f.format, f.csv
	if format == "" {
		format = detectFormat(path)
	}
	switch format {
	case "csv":
		return data.OpenCSV(ctx, path, o)
	case "xlsx":
		return xlsx.Open(ctx, path, xlsx.Options{Sheet: f.sheet, Table: o})
	case "jsonl":
		return data.OpenJSONL(ctx, path, data.JSONLOptions{FileOptions: o.FileOptions, Columns: o.Columns, Missing: o.Missing})
	}
	src, err := f.openOther(ctx, path, format)
	if slices.Contains([]string{"parquet", "arrow", "npz"}, format) {
		o.Columns = nil // they have chosen them, and keep their notes
	}
	if err != nil || len(o.Columns) == 0 && o.Missing.Policy == data.KeepMissing {
		return src, err
	}
	if len(o.Columns) > 0 {
		src = data.Select(src, o.Columns...)
	}
	return o.Missing.Apply(ctx, src)
}

// openTable takes a file for CSV unless it is in another format of tables.
func (f *readFlags) openTable(ctx context.Context, path string) (data.Source, error) {
	if slices.Contains([]string{"jsonl", "parquet", "arrow", "xlsx"}, detectFormat(path)) {
		return f.open(ctx, path)
	}
	return data.OpenCSV(ctx, path, f.csv)
}

func (f *readFlags) openOther(ctx context.Context, path, format string) (data.Source, error) {
	o, text := f.csv.FileOptions, slices.Sorted(maps.Keys(f.csv.Types))
	text = slices.DeleteFunc(text, func(name string) bool { return f.csv.Types[name] != array.String })
	switch format {
	case "parquet":
		return parquet.Open(ctx, path, parquet.Options{Columns: f.csv.Columns, Text: text, Limits: o.Limits})
	case "arrow":
		return arrow.Open(ctx, path, arrow.Options{Columns: f.csv.Columns, Text: text, Limits: o.Limits})
	case "npz":
		return data.OpenNPZ(ctx, path, data.NPZOptions{FileOptions: o, Columns: f.csv.Columns})
	case "ctf": // as float64, so that the sums are those of the numbers as written
		return data.OpenCTF(ctx, path, data.CTFOptions{FileOptions: o, DType: array.Float64})
	case "idx":
		return data.OpenIDX(ctx, path, "data", o)
	case "npy":
		return data.OpenNPY(ctx, path, "data", o)
	case "images":
		return images.Open(ctx, path, images.Options{Height: f.size, Width: f.size, SkipUnreadable: f.skipUnreadable, Limits: o.Limits})
	}
	return data.OpenText(ctx, path, data.TextOptions{FileOptions: o, Bytes: format == "bytes"})
}
