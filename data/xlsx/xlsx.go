// Package xlsx reads a sheet of an Excel workbook as a table. It is a package of
// its own so that only its users link a spreadsheet library.
//
// A sheet is read by the rules of [data.OpenCSV], and a row's number is its line. A
// number is the stored one, however it is shown: 12% is 0.12. A date is text in the
// form of ISO 8601, a time of day a fraction of a day, and TRUE is 1. A formula gives
// the result that was saved with it, or else a missing value.
//
// Opening holds the sheet in memory; reading does not.
package xlsx

import (
	"archive/zip"
	"cmp"
	"context"
	"encoding/csv"
	"fmt"
	"io"
	"slices"

	"github.com/pkg/errors"
	"github.com/xuri/excelize/v2"

	"github.com/reprise-ml/reprise/data"
	"github.com/reprise-ml/reprise/data/internal/match"
	"github.com/reprise-ml/reprise/internal/errs/advice"
	"github.com/reprise-ml/reprise/internal/files/datafile"
	"github.com/reprise-ml/reprise/internal/sealed"
)

// Options says how to read a workbook.
type Options struct {
	_ sealed.Growable

	// Sheet names the sheet to read. The default is the first that is not hidden.
	Sheet string
	// Table says how to read its cells. Delimiter, Decimal, NoQuotes and IndexCache do
	// not apply, and Limits.DecodedBytes also bounds the unpacked workbook.
	Table data.CSVOptions
}

// Open opens a sheet of a .xlsx or .xlsm file. It reads and checks the whole sheet once.
func Open(ctx context.Context, path string, options Options) (*data.File, error) {
	table := options.Table
	table.Delimiter, table.Decimal, table.NoQuotes, table.IndexCache = ',', '.', false, ""
	return data.OpenCSV(datafile.Converting(ctx, func(from *datafile.File, to io.Writer) (err error) {
		defer func() {
			if p := recover(); p != nil {
				err = errors.Errorf("the workbook is corrupt: %v", p)
			}
		}()
		return options.writeCSV(ctx, from, to)
	}), path, table)
}

func (o *Options) writeCSV(ctx context.Context, from *datafile.File, to io.Writer) error {
	const unreadable = "the file is corrupt, has a password, or is not .xlsx (save an old .xls as that)"
	limit := cmp.Or(o.Table.Limits.DecodedBytes, datafile.DefaultDecodedBytes)
	archive, err := zip.NewReader(from, from.Size)
	if err != nil {
		return errors.Wrap(err, unreadable)
	}
	if err := datafile.CheckUnpacked(archive.File, limit, advice.RaiseDecodedBytes); err != nil {
		return err
	}
	book, err := excelize.OpenReader(from.Reader(0), excelize.Options{UnzipSizeLimit: limit, UnzipXMLSizeLimit: limit})
	if err != nil {
		return errors.Wrap(err, unreadable)
	}
	defer book.Close()
	sheets := book.GetSheetList()
	place := slices.IndexFunc(sheets, func(name string) bool {
		visible, _ := book.GetSheetVisible(name)
		return visible
	})
	switch {
	case o.Sheet != "":
		if place, err = match.One(sheets, o.Sheet); err != nil {
			return errors.Wrap(err, "Sheet")
		}
	case place < 0:
		return errors.New("the workbook shows no sheet")
	case len(sheets) > 1:
		from.Notes = append(from.Notes, fmt.Sprintf("of %d sheets, only %q is read, as no sheet was asked for among %s", len(sheets), sheets[place], match.List(sheets)))
	}
	rows, err := readSheet(ctx, book, sheets[place], limit)
	if err != nil {
		return errors.Wrapf(err, "sheet %q", sheets[place])
	}
	return writeRows(to, rows, limit)
}

// writeRows gives all rows one width, since a sheet leaves out the empty cells at a row's end.
// It drops the empty columns to the left of a table.
func writeRows(to io.Writer, rows [][]string, limit int64) error {
	width, margin := 0, excelize.MaxColumns
	for _, row := range rows {
		width = max(width, len(row))
		if first := slices.IndexFunc(row, func(cell string) bool { return cell != "" }); first >= 0 {
			margin = min(margin, first)
		}
	}
	if int64(width)*int64(len(rows)) > limit {
		return datafile.PastLimit(advice.RaiseDecodedBytes, "the sheet has more than %d cells", limit)
	}
	w, padded := csv.NewWriter(to), make([]string, width)
	for _, row := range rows {
		clear(padded[copy(padded, row):])
		if err := w.Write(padded[min(margin, width):]); err != nil {
			return errors.WithStack(err)
		}
	}
	w.Flush()
	return errors.WithStack(w.Error())
}
