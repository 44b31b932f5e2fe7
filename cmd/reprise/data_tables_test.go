package main

import (
	"archive/zip"
	"bytes"
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/weights"
)

func TestDataKnowsBinaryTablesByTheirContent(t *testing.T) {
	var workbook, arrays bytes.Buffer
	book, archive := excelize.NewFile(), zip.NewWriter(&arrays)
	_, sheetErr := book.NewSheet("Two")
	member, memberErr := archive.Create("label.npy")
	feather, err := os.ReadFile("../../data/parquet/testdata/kinds.feather")
	if err = errors.Join(err, sheetErr, memberErr, book.SetSheetCol("Two", "A1", &[]any{"label", 30, 10, 20}), book.Write(&workbook),
		weights.WriteNPY(member, array.Vector[int64](30, 10, 20)), archive.Close()); err != nil {
		t.Fatal(err)
	}
	for format, content := range map[string]string{"xlsx": workbook.String(), "npz": arrays.String(), "arrow": string(feather)} {
		_, stdout, stderr := invoke(t, "data", "-json", "-sheet", "two", "-columns", "label", dataFile(t, "t", content))
		if !strings.Contains(stdout, `{"label":{"dtype":"int64","samples":3,"sum":60}}`) {
			t.Errorf("%s: stdout %q, stderr %q", format, stdout, stderr)
		}
	}
}
