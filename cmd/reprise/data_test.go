package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func dataFile(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestDataDescribes(t *testing.T) {
	const table = `{"sequences":2,"samples":2,"streams":{"a":{"dtype":"float64","samples":2,"sum":1.5},"b":{"dtype":"string","samples":2}}}`
	for _, test := range []struct {
		name, content, flags string
		code                 int
		want                 string
	}{
		{"t.csv", "a,b\n1.5,x\nNA,y\n", "-json", exitOK, table},
		{"t.txt", "a\tb\n1,5\tx\n\ty\n", "-json", exitOK, table},
		{"t", `{"a":1.5,"b":"x"}` + "\n" + `{"b":"y"}`, "-json", exitOK, table},
		{"t.txt", "0 |s 4:2 |d 1\n0 |s 1:1 2:1\n", "-json", exitOK,
			`{"sequences":1,"samples":2,"streams":{"d":{"dtype":"float64","samples":1,"sum":1},"s":{"dtype":"float64","samples":2,"sum":4}}}`},
		{"t-ubyte", "\x00\x00\x08\x01\x00\x00\x00\x02\x07\xff", "-json", exitOK, `"data":{"dtype":"uint8","samples":2,"sum":262}`},
		{"t.txt", "Some words,\nand more\n", "", exitOK, "int64 over time"},
		{"t.csv", "a\n1e30\n1\n-1e30\n", "-json", exitOK, `"sum":1}`},
		{"t.csv", "a\ninf\n", "-json", exitOK, `"sum":null`},
		{"t.csv", "Title\na;b\n1;\n3;2\n", "", exitOK, "the header is on line 2"},
		{"t.csv", "a,b\n1,\n3,2\n", "-missing drop", exitOK, "1 rows with missing values are left out"},
		{"t.csv", "a\n1\n2\nx\n", "-bad-lines 1", exitOK, `left out: `},
		{"t.csv", "a\n1\n2\nx\n", "", exitFailure, `line 4, column "a": "x" is not a number`},
		{"t.csv", "a;b\n1.234;1\n", "", exitFailure, "set -decimal"},
		{"t.csv", "a;b\n1.234;1\n", "-decimal comma -json", exitOK, `"sum":1234`},
		{"t.csv", "a\n1\n", "-batches 1 -rank 1", exitUsage, "no -rank 1"},
	} {
		code, stdout, stderr := invoke(t, append([]string{"data", dataFile(t, test.name, test.content)}, strings.Fields(test.flags)...)...)
		if code != test.code || !strings.Contains(stdout+stderr, test.want) {
			t.Errorf("%+v: exit %d, stdout %q, stderr %q", test, code, stdout, stderr)
		}
	}
}

func TestDataErrorsNameFlags(t *testing.T) {
	for _, test := range []struct{ content, flags, want string }{
		{"a\n1\n2\nset Header\n", "", `"set Header" is not a number, in a column of numbers: correct it, add it to -missing-spellings`},
		{"a\n1\n2\n3\nx\ny\n", "-bad-lines 1", "name the column in -text"},
		{"a\n1.5\n2.5\n\"1,5\"\n", "-decimal point", "correct it, or set -decimal"},
		{"a,1\n2,3\n4,5\n", "", "set -header"},
		{"title\n1,2\n3,4\n", "", "set -skip-lines, or -delimiter"},
		{"a,b\n1,\"x\n", "", "set -no-quotes"},
		{"a,b\n1,\"x\n", "-bad-lines 1", "set -no-quotes"},
		{`{"a":[{"b":1}]}`, "-format jsonl", "in -columns"},
		{"abcdefgh\n1\n", "-max-line 4", "raise -max-line"},
		{"a,b,c\n1,2,3\n", "-max-streams 2", "raise -max-streams"},
		{"a,b,c\n1,2,3\n", "-max-chunk 8", "raise -max-chunk"},
		{"|a 1 2 3\n", "-format ctf -max-dimension 2", "raise -max-dimension"},
	} {
		path := dataFile(t, "t.csv", test.content)
		code, _, stderr := invoke(t, append([]string{"data", path}, strings.Fields(test.flags)...)...)
		if code != exitFailure || !strings.HasPrefix(stderr, "reprise data: "+path) || !strings.Contains(stderr, test.want) {
			t.Errorf("%+v: exit %d, stderr %q", test, code, stderr)
		}
	}
}

func TestCachedBadLinesNameFlags(t *testing.T) {
	path, cache := dataFile(t, "t.csv", "a\n1\n2\nx\n"), t.TempDir()
	for run := range 2 {
		if _, _, stderr := invoke(t, "data", path, "-bad-lines", "1", "-index-cache", cache); !strings.Contains(stderr, "name the column in -text") {
			t.Errorf("run %d: stderr %q", run, stderr)
		}
	}
}

func TestDataBatches(t *testing.T) {
	path := dataFile(t, "t.jsonl", strings.Repeat("{\"x\":[1,2]}\n", 10))
	batches := func(flags string) (all [][]int) {
		_, stdout, stderr := invoke(t, append([]string{"data", path, "-seed=3", "-budget=7", "-chunk=2", "-window=2"}, strings.Fields(flags)...)...)
		for line := range strings.Lines(stdout) {
			all = append(all, nil)
			if err := json.Unmarshal([]byte(line), &all[len(all)-1]); err != nil || all[len(all)-1] == nil {
				t.Fatalf("%s: line %q: %v %s", flags, line, err, stderr)
			}
		}
		return all
	}
	whole := batches("-batches 8")
	order := slices.Concat(whole...)
	for sweep := range slices.Chunk(order, 10) {
		if len(order) != 20 || slices.IsSorted(sweep) || !slices.Equal(slices.Sorted(slices.Values(sweep)), []int{0, 1, 2, 3, 4, 5, 6, 7, 8, 9}) {
			t.Fatalf("two sweeps are %v", whole)
		}
	}
	for i, share := range batches("-batches 8 -workers 2") {
		if joined := slices.Concat(share, batches("-batches 8 -workers 2 -rank 1")[i]); !slices.Equal(joined, whole[i]) {
			t.Errorf("two workers share %v, want %v", joined, whole[i])
		}
	}
	if got := batches("-batches 1 -seek 23"); !slices.Equal(got[0], order[12:15]) {
		t.Errorf("after a seek into sequence 11: got %v, want %v", got, order[12:15])
	}
}
