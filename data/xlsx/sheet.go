package xlsx

import (
	"cmp"
	"context"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/pkg/errors"
	"github.com/xuri/excelize/v2"

	"github.com/reprise-ml/reprise/internal/errs/advice"
	"github.com/reprise-ml/reprise/internal/files/datafile"
)

const cellBytes = 16 // apart from its text

// readSheet returns the text of the cells.
func readSheet(ctx context.Context, book *excelize.File, sheet string, limit int64) (rows [][]string, _ error) {
	size := int64(0)
	err := eachRow(ctx, book, sheet, true, func(_ int, row []string) error {
		for _, cell := range row {
			size += cellBytes + int64(len(cell))
		}
		if rows = append(rows, row); size > limit {
			return datafile.PastLimit(advice.RaiseDecodedBytes, "it decodes to more than %d bytes", limit)
		}
		return nil
	})
	if err != nil || !markDates(book) {
		return rows, err
	}
	properties, err := book.GetWorkbookProps()
	if err != nil {
		return nil, errors.WithStack(err)
	}
	from1904 := properties.Date1904 != nil && *properties.Date1904
	return rows, eachRow(ctx, book, sheet, false, func(n int, shown []string) error {
		for i := range min(len(shown), len(rows[n])) {
			if strings.HasSuffix(shown[i], "%") {
				rows[n][i] = dateText(rows[n][i], from1904)
			}
		}
		return nil
	})
}

func eachRow(ctx context.Context, book *excelize.File, sheet string, raw bool, visit func(n int, row []string) error) error {
	rows, err := book.Rows(sheet)
	if err != nil {
		return errors.WithStack(err)
	}
	defer rows.Close()
	for n := 0; rows.Next(); n++ {
		row, err := rows.Columns(excelize.Options{RawCellValue: raw})
		if err = cmp.Or(err, ctx.Err()); err == nil {
			err = visit(n, row)
		}
		if err != nil {
			return errors.Wrapf(err, "row %d", n+1)
		}
	}
	return errors.WithStack(rows.Error())
}

var (
	literals  = regexp.MustCompile(`"[^"]*"|\[[^\]]*\]|[\\_*].`)
	dateCodes = regexp.MustCompile(`(?i)[yd]|mmm`)
)

// markDates has dates, and no other numbers, shown as percentages, and reports whether
// there may be any. A date is a number with a style, and the library's stream of rows
// tells a cell's style only by how it shows it.
func markDates(book *excelize.File) (found bool) {
	const percent = 9
	styles := book.Styles
	if styles == nil || styles.CellXfs == nil {
		return false
	}
	custom := map[int]bool{}
	if styles.NumFmts != nil {
		for _, f := range styles.NumFmts.NumFmt {
			custom[f.NumFmtID] = dateCodes.MatchString(literals.ReplaceAllString(f.FormatCode, ""))
		}
		styles.NumFmts = nil
	}
	for i := range styles.CellXfs.Xf {
		id := styles.CellXfs.Xf[i].NumFmtID
		if id == nil {
			continue
		}
		date, ok := custom[*id]
		if !ok {
			date = 14 <= *id && *id <= 17 || *id == 22 || 27 <= *id && *id <= 31 || *id == 36 || 50 <= *id && *id <= 58
		}
		if *id = 0; date {
			*id, found = percent, true
		}
	}
	return found
}

// dateText spells a number of days as a date, and leaves any other cell as it is.
func dateText(cell string, from1904 bool) string {
	days, err := strconv.ParseFloat(cell, 64)
	if err != nil {
		return cell
	}
	epoch := time.Date(1899, 12, 30, 0, 0, 0, 0, time.UTC)
	if from1904 {
		epoch = time.Date(1904, 1, 1, 0, 0, 0, 0, time.UTC)
	} else if 0 < days && days < 60 { // Excel counts a 29 February 1900
		days++
	}
	const dayMilliseconds = 24 * 60 * 60 * 1000
	t := time.UnixMilli(epoch.UnixMilli() + int64(math.Round(days*dayMilliseconds))).UTC()
	return strings.TrimSuffix(t.Format("2006-01-02 15:04:05.999"), " 00:00:00")
}
