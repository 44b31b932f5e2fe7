package xlsx_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/xuri/excelize/v2"

	"github.com/reprise-ml/reprise/data"
	"github.com/reprise-ml/reprise/data/xlsx"
)

// writeBook writes a workbook whose first sheet shows its cells in several styles.
func writeBook(dir string, from1904 bool) string {
	book, path := excelize.NewFile(), filepath.Join(dir, "sales.xlsx")
	_, err := book.NewSheet("Other")
	err = errors.Join(err, book.SetWorkbookProps(&excelize.WorkbookPropsOptions{Date1904: &from1904}),
		book.SetSheetRow("Other", "C1", &[]any{"n"}), book.SetSheetRow("Other", "C2", &[]any{5}))
	for i, row := range [][]any{
		{"share", "price", "sold", "paid", "remark"},
		{0.125, nil, time.Date(2024, 1, 31, 0, 0, 0, 0, time.UTC), true, "a, \"b\"\nup 5%"},
		{0.5, nil, time.Date(1999, 12, 31, 9, 30, 0, 0, time.UTC), false},
	} {
		err = errors.Join(err, book.SetSheetRow("Sheet1", fmt.Sprint("A", i+1), &row))
	}
	err = errors.Join(err, book.SetCellDefault("Sheet1", "B2", "1234.5678901234567")) // a float64 would be cut to 15 digits
	for column, format := range map[string]string{"A": "0%", "B": `[Red]#,##0 "days"`, "C": "d/m/yy"} {
		style, styleErr := book.NewStyle(&excelize.Style{CustomNumFmt: &format})
		err = errors.Join(err, styleErr, book.SetCellStyle("Sheet1", column+"1", column+"3", style))
	}
	if err = errors.Join(err, book.SaveAs(path)); err != nil {
		log.Fatal(err)
	}
	return path
}

func Example() {
	dir, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(dir)
	file, err := xlsx.Open(context.Background(), writeBook(dir, false), xlsx.Options{Sheet: "other"})
	if err != nil {
		fmt.Println(err)
		return
	}
	defer file.Close()
	index, _ := file.Index()
	fmt.Println(index.Streams)
	// Output: [n: int64]
}

func TestCellsAreReadAsStored(t *testing.T) {
	for _, from1904 := range []bool{false, true} {
		file, err := xlsx.Open(t.Context(), writeBook(t.TempDir(), from1904), xlsx.Options{})
		if err != nil {
			t.Fatal(err)
		}
		chunk, err := file.Load(t.Context(), 0)
		if err = errors.Join(err, file.Close()); err != nil {
			t.Fatal(err)
		}
		for i, want := range []string{
			"float64[2] [0.125 0.5]", "float64[2] [1234.5678901234567 NaN]", `string[2] ["2024-01-31" "1999-12-31 09:30:00"]`,
			"int64[2] [1 0]", `string[2] ["a, \"b\"\nup 5%" ""]`,
		} {
			if got := chunk[i].Values.String(); got != want {
				t.Errorf("from 1904 %t: column %d is %s, want %s", from1904, i, got, want)
			}
		}
		if notes := fmt.Sprint(file.Notes()); !strings.Contains(notes, `of 2 sheets, only "Sheet1"`) {
			t.Errorf("the notes are %s", notes)
		}
	}
}

func TestFaults(t *testing.T) {
	path := writeBook(t.TempDir(), false)
	check := func(options xlsx.Options, want string) {
		t.Helper()
		if _, err := xlsx.Open(t.Context(), path, options); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), path) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
	check(xlsx.Options{Sheet: "nope"}, `no "nope"`)
	var small xlsx.Options
	small.Table.Limits = data.Limits{DecodedBytes: 1000}
	check(small, "Limits.DecodedBytes")
	if err := os.Truncate(path, 500); err != nil {
		t.Fatal(err)
	}
	check(xlsx.Options{}, "corrupt")
}
