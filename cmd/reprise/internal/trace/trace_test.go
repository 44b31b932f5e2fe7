package trace

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/reprise-ml/reprise/outline"
	"github.com/reprise-ml/reprise/schedule"
)

const sample = `{"tool": {"ops": [1, "\"}],:\\"]}, "ops" : [ 
	{"kind": "réduire", "inputs": [1, -2], "bytes": 4.096e3, "cost": 0.5, "name": "a"},
	{"k\u0069nd": "re\u006cu", "bytes": null, "inputs": [ ]}]}`

func TestParse(t *testing.T) {
	want := &Trace{Ops: []Op{
		{Kind: "réduire", Inputs: []Value{{Op: 1}, {Op: -2}}, Bytes: []int64{4096}, Cost: 0.5},
		{Kind: "relu", Bytes: []int64{1}, Cost: 1},
	}}
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(sample)
	if err != nil {
		t.Fatal(err)
	}
	for _, text := range []string{sample, "\ufeff" + strings.ReplaceAll(sample, "\n", "\r\n"), utf16} {
		got, ignored, err := Parse(t.Context(), []byte(text))
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(want, got); diff != "" || !slices.Equal(ignored, []string{"name", "tool"}) {
			t.Errorf("ignored %q, and (-want +got):\n%s", ignored, diff)
		}
	}
}

var malformed = map[string]string{
	" \n":                     "the file is empty",
	`[]`:                      "line 1, column 1: want an object",
	`{"Ops": []}`:             `there is no "ops" field`,
	`{"ops": null}`:           "line 1, column 9: want a list of ops",
	`{"ops": [], "ops": []}`:  `line 1, column 20: "ops" appears twice`,
	second(`"kind": "c"`):     `op 1: "kind" appears twice`,
	`{"ops": []} {}`:          "line 1, column 13: not valid JSON",
	"{\"ops\": [\n{},\n ]}":   "line 3, column 2: not valid JSON",
	`{"ops": [`:               "unexpected end",
	"{\"ops\": \"é\xe9\"}":    "line 1, column 11: the text is not UTF-8",
	`{"ops": [null]}`:         "column 10: op 0: want an object",
	`{"ops": [{}]}`:           `op 0: there is no "kind"`,
	`{"ops": [{"kind": 3}]}`:  `op 0: "kind" is 3; want a string`,
	second(`"inputs": 0`):     `line 2, column 3: op 1: "inputs" is 0`,
	second(`"inputs": [2]`):   "line 2, column 3: op 1: input 0 is op 2, but the ops are numbered 0 to 1",
	second(`"inputs": [0.5]`): "input 0 is 0.5",
	second(`"inputs": ["0"]`): `input 0 is "0"`,
	second(`"inputs":[null]`): "input 0 is null",
	second(`"bytes": -1`):     `"bytes" is -1`,
	second(`"bytes": 1e19`):   `"bytes" is 1e19`,
	second(`"cost": -1`):      `"cost" is -1`,
	second(`"cost": 1e999`):   `"cost" is 1e999`,
}

// second returns a trace whose second op has the given field.
func second(field string) string {
	return "{\"ops\": [{\"kind\": \"a\"},\n  {\"kind\": \"b\", " + field + "}]}"
}

func TestErrorsSayWhere(t *testing.T) {
	for text, want := range malformed {
		if _, _, err := Parse(t.Context(), []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got the error %v, want %q", text, err, want)
		}
	}
}

func TestParseStopsWhenCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, _, err := Parse(ctx, []byte(sample)); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestOpsAreAlikeByKindAttributesAndBytes(t *testing.T) {
	trace := Trace{Ops: []Op{
		{Kind: "a", Bytes: []int64{1}},
		{Kind: "b", Bytes: []int64{1}},
		{Kind: "a", Bytes: []int64{2}},
		{Kind: "a", Bytes: []int64{1, 1}},
		{Kind: "a", Bytes: []int64{1}, Attributes: "axis=1"},
		{Kind: "a", Bytes: []int64{1}, Cost: 5},
	}}
	var kinds []int
	for _, op := range trace.Sequence() {
		kinds = append(kinds, op.Kind)
	}
	if want := []int{0, 1, 2, 3, 4, 0}; !slices.Equal(kinds, want) {
		t.Errorf("kinds %v, want %v", kinds, want)
	}
}

func TestGraphOfReorderedTrace(t *testing.T) {
	trace := Trace{
		Ops:     []Op{{Inputs: []Value{{Op: 1, Output: 1}, {Op: -1}}, Bytes: []int64{30}}, {Bytes: []int64{10, 20}}},
		Outputs: []Value{{Op: 0}, {Op: -1}},
	}
	got, values := trace.Reordered([]int{1, 0}).Graph()
	want := schedule.Graph{
		Ops:   []schedule.Op{{Writes: []int{0, 1}}, {Reads: []int{1}, Writes: []int{2}}},
		Sizes: []int64{10, 20, 30}, Outputs: []int{2},
	}
	if diff := cmp.Diff(want, got); diff != "" || !slices.Equal(values, []Value{{}, {Output: 1}, {Op: 1}}) {
		t.Errorf("values %v, and (-want +got):\n%s", values, diff)
	}
}

// FuzzParse checks that whatever parses and can be scheduled can then be outlined.
func FuzzParse(f *testing.F) {
	f.Add([]byte(sample))
	f.Add([]byte(`{"ops":[{"kind":"a"},{"kind":"b","inputs":[0]},{"kind":"a"},{"kind":"b","inputs":[2]}]}`))
	for text := range malformed {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		trace, _, err := Parse(t.Context(), data)
		if err != nil {
			return
		}
		g, _ := trace.Graph()
		order, err := schedule.Order(g)
		if err != nil {
			return
		}
		if _, err := outline.Fold(trace.Reordered(order).Sequence(), outline.Options{}); err != nil {
			t.Fatal(err)
		}
	})
}
