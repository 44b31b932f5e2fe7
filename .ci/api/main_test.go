package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// sample is a module with one of each kind of declaration.
var sample = map[string]string{
	"go.mod": "module " + module + "\ngo 1.26\n",
	"internal/pool/pool.go": `package pool
		type Worker struct{ Number int }
		func Start() {}`,
	"root.go": `package reprise
		import ("io"; "` + module + `/internal/pool")
		const Third, Name, Limit = 1.0 / 3, "name", int64(7)
		var End = io.EOF
		type Worker = pool.Worker
		type Key struct{ base; secret; id int }
		type secret struct{ code int }
		type base struct{ Label string }
		type Sealed interface{ seal() }
		func (Key) seal() {}
		type Source interface{ Read() }
		type List[T number] struct{ Items []T }
		type number interface{ ~int | float32 }
		func (l *List[T]) At(i int) T { return l.Items[i] }
		func Zero[T number]() T { return 0 }
		func Copy(w io.Writer) {}`,
}

// describeSample returns the API of the sample, after a replacement in its source.
func describeSample(t *testing.T, from, to string) []byte {
	t.Helper()
	dir := t.TempDir()
	for name, source := range sample {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(strings.ReplaceAll(source, from, to)), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	text, err := describe(dir)
	if err != nil {
		t.Fatal(err)
	}
	return text
}

func TestOnlyBreakingChangesFail(t *testing.T) {
	baseline := describeSample(t, "", "")
	for _, c := range []struct {
		from, to string
		breaks   bool
		report   string
	}{
		{"Copy(", "Move(", true, "Copy: removed"},
		{"w io.Writer", "w io.Reader", true, "Copy: changed"},
		{"1.0 / 3", "1.0 / 4", true, "Third: value changed"},
		{"Read()", "Read(); Close()", true, "Source.Close: added"},
		{"id int", "id []int", true, "Key: old is comparable"},
		{"Label string", "Title string", true, "Label: removed"},
		{"Number int", "Number uint", true, "Worker.Number: changed"},
		{"func (Key) seal() {}", "", true, "no longer implements Sealed"},
		{"At(i int)", "At(i uint)", true, "At: changed"},
		{"Items []T", "Items []T; Sorted bool", false, "Sorted: added"},
		{"Start()", "Begin()", false, ""},
		{"secret", "hidden", false, ""},
		{"id int", "id, count uint", false, ""},
	} {
		var report strings.Builder
		err := compare(&report, ".", baseline, describeSample(t, c.from, c.to))
		if got := report.String(); (err != nil) != c.breaks || !strings.Contains(got, c.report) || (got == "") != (c.report == "") {
			t.Errorf("%q to %q: got the error %v and the report %q, want a break: %t and %q", c.from, c.to, err, got, c.breaks, c.report)
		}
	}
}
