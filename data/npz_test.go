package data_test

import (
	"archive/zip"
	"bytes"
	"io"
	"testing"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/data"
)

func TestNPZ(t *testing.T) {
	var b bytes.Buffer
	w := zip.NewWriter(&b)
	for _, member := range []struct {
		name   string
		method uint16
		values *array.Array
	}{
		{"x", zip.Deflate, array.Must(array.FromSlice([]float32{1, 2, 3, 4}, 2, 2))},
		{"seed", zip.Store, array.Scalar[int64](7)},
		{"y", zip.Store, array.Vector[int64](5, 6)},
		{"held", zip.Store, array.Vector[int64](9)},
	} {
		must(io.WriteString(must(w.CreateHeader(&zip.FileHeader{Name: member.name + ".npy", Method: member.method})), npyOf(member.values)))
	}
	must(0, w.Close())
	path := writeFile(t, "a.npz", b.String())
	file := must(data.OpenNPZ(t.Context(), path, data.NPZOptions{Columns: []string{"Y", "x"}}))
	defer file.Close()
	same(t, "rows", dump(t, file), "Y:int64=5 6; x:float32=1,2 3,4")

	_, err := data.OpenNPZ(t.Context(), path, data.NPZOptions{})
	wantError(t, err, `"held" has 1 rows, but "x" has 2`, "Columns")
	_, err = data.OpenNPZ(t.Context(), path, data.NPZOptions{FileOptions: data.FileOptions{Limits: data.Limits{SpoolBytes: 200}}})
	wantError(t, err, "unpacks to more than 200", "SpoolBytes")
	_, err = data.OpenNPZ(t.Context(), writeFile(t, "a.npz", b.String()[:100]), data.NPZOptions{})
	wantError(t, err, "truncated")
}
