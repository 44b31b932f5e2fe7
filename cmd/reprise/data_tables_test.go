package main

import (
	"archive/zip"
	"bytes"
	"errors"
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/apache/arrow-go/v18/arrow"
	arrays "github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/parquet-go/parquet-go"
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

func TestForestScoresBinaryTables(t *testing.T) {
	type row struct {
		Age  *int64  `parquet:"age,optional"`
		Mass float64 `parquet:"body_mass"`
	}
	var columnar, stream, workbook bytes.Buffer
	schema := arrow.NewSchema([]arrow.Field{{Name: "age", Type: arrow.PrimitiveTypes.Int8, Nullable: true}, {Name: "body mass", Type: arrow.PrimitiveTypes.Float32}}, nil)
	batch, _, err := arrays.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader(`[{"age":30,"body mass":0.5},{"age":31,"body mass":0.75},{"body mass":0}]`))
	book, w := excelize.NewFile(), ipc.NewWriter(&stream, ipc.WithSchema(schema))
	if err = errors.Join(err, w.Write(batch), w.Close(),
		parquet.Write(&columnar, []row{{new(int64(30)), 0.5}, {new(int64(31)), 0.75}, {nil, 0}}),
		book.SetSheetCol("Sheet1", "A1", &[]any{"Age", 30, 31}), book.SetSheetCol("Sheet1", "B1", &[]any{"Body mass", 0.5, 0.75, 0}), book.Write(&workbook),
	); err != nil {
		t.Fatal(err)
	}
	model := dataFile(t, "model.txt", twoClassModel)
	records := `[{"age":30,"body mass":0.5},{"age":31,"body mass":0.75},{"body mass":0}]`
	for format, content := range map[string]string{"parquet": columnar.String(), "arrow": stream.String(), "xlsx": workbook.String(), "json": records} {
		if code, stdout, stderr := invoke(t, "forest", model, dataFile(t, "rows", content)); code != exitOK || stdout != "0.25,4\n-1.5,3\n0.25,3\n" {
			t.Errorf("%s: got %d, %q and %q", format, code, stdout, stderr)
		}
	}
}

func TestDataSkipsUnreadablePhotos(t *testing.T) {
	photo, err := os.ReadFile("../../internal/files/picture/testdata/restarts420.jpg")
	dir := t.TempDir()
	if err = errors.Join(err, os.CopyFS(dir, fstest.MapFS{"cats/1.jpg": {Data: photo}, "cats/2.jpg": {Data: photo[:len(photo)/2]}, "dogs/1.jpg": {Data: photo}})); err != nil {
		t.Fatal(err)
	}
	if code, _, stderr := invoke(t, "data", dir); code != exitFailure || !strings.Contains(stderr, "2.jpg: it is truncated") || !strings.Contains(stderr, "-skip-unreadable") {
		t.Errorf("without the flag: got %d and %q", code, stderr)
	}
	code, stdout, stderr := invoke(t, "data", "-json", "-skip-unreadable", dir)
	if code != exitOK || !strings.Contains(stdout, `"sequences":2`) || !strings.Contains(stderr, "1 images cannot be read") {
		t.Errorf("got %d, %q and %q", code, stdout, stderr)
	}
}
