package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const headsTrace = "testdata/heads.json"

// traceFile writes a trace of the given ops, and returns its path.
func traceFile(t *testing.T, ops ...string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "trace.json")
	if err := os.WriteFile(path, []byte(`{"ops": [`+strings.Join(ops, ",\n")+`]}`), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestTraceCommands(t *testing.T) {
	empty := traceFile(t)
	backward := traceFile(t, `{"kind": "b", "inputs": [1]}`, `{"kind": "a"}`)
	cyclic := traceFile(t, `{"kind": "b", "inputs": [1]}`, `{"kind": "a", "inputs": [0]}`)
	misspelt := traceFile(t, `{"kind": "a", "byte": 8}`)
	hostile := traceFile(t, `{"kind": "\"]\u001b\\"}`)
	long := traceFile(t, strings.Fields(strings.Repeat(`{"kind":"a"} `, 50))...)
	for _, test := range []struct {
		path, args     string
		code           int
		stdout, stderr string
	}{
		{headsTrace, "schedule -json", exitOK, `{"order":[0,3,4,1,5,6,2,7,8,9],"peak":8320}`, ""},
		{headsTrace, "schedule", exitOK, "peak   8320 bytes (16384 in the file's order)", ""},
		{headsTrace, "schedule", exitOK, "position 7, op 7 (relu):\n        4096 bytes  op 2 (matmul)", ""},
		{headsTrace, "schedule -dot", exitOK, "op2 [style=filled]", ""},
		{headsTrace, "outline -json -call-cost 0", exitOK, `{"matches":[{"length":2,"starts":[3,5,7]}]}`, ""},
		{headsTrace, "outline -json -threshold 1", exitOK, `{"matches":[]}`, ""},
		{headsTrace, "outline -json -argument-cost 1", exitOK, `{"matches":[]}`, ""},
		{headsTrace, "outline -json -single-ops", exitOK, `{"length":1,"starts":[0,1,2]}`, ""},
		{headsTrace, "outline -schedule", exitOK, "body0()×3 concat\n\nbody0: 2 in, 1 out\n  match  3 | [0, 3, 6]\n  steps  matmul relu sum\n", ""},
		{headsTrace, "outline -schedule", exitOK, "loop0: 3 turns of 3 ops from 0\n  turn   matmul relu sum\n", ""},
		{headsTrace, "outline -schedule -json -loops", exitOK, `"loops":[{"start":0,"length":3,"turns":3}]}`, ""},
		{empty, "outline -json -loops", exitOK, `{"matches":[],"loops":[]}`, ""},
		{empty, "schedule -json", exitOK, `{"order":[],"peak":0}`, ""},
		{empty, "schedule", exitOK, "peak   0 bytes", ""},
		{empty, "outline -json", exitOK, `{"matches":[]}`, ""},
		{long, "schedule", exitOK, "38 39 ... (-json prints it all)", ""},
		{long, "outline -threshold 99", exitOK, "a a ... and 20 more", ""},
		{backward, "schedule", exitOK, "(the file's order cannot run)", ""},
		{backward, "outline", exitFailure, "", "op 0 reads op 1, which does not come before it; add -schedule"},
		{cyclic, "schedule", exitFailure, "", "op 0 waits for 1, which waits for 0"},
		{misspelt, "schedule", exitOK, "peak   1 bytes", `ignoring the fields ["byte"]`},
		{hostile, "outline", exitOK, `steps  "\"]\x1b\\"`, ""},
		{hostile, "outline -dot", exitOK, `[label="\"]�\\"]`, ""},
		{hostile, "schedule -dot", exitOK, `[label="\"]�\\\nop 0, position 0"]`, ""},
		{traceFile(t, `{"kind": "a"}`, `{}`), "outline", exitFailure, "", "trace.json: line 2, column 1: op 1"},
		{"testdata/absent.json", "outline", exitFailure, "", "absent.json"},
		{headsTrace, "outline -json -dot", exitUsage, "", "not both"},
		{headsTrace, "outline -call-cost -1", exitUsage, "", "the call cost is -1"},
		{headsTrace, "schedule another.json", exitUsage, "", "want one file, got 2"},
	} {
		code, stdout, stderr := invoke(t, append(strings.Fields(test.args), test.path)...)
		if code != test.code || !strings.Contains(stdout, test.stdout) || !strings.Contains(stderr, test.stderr) {
			t.Errorf("exit %d, stdout %q, stderr %q; want %+v", code, stdout, stderr, test)
		}
	}
}

func TestOutlineDrawsEachBodyOnce(t *testing.T) {
	_, stdout, _ := invoke(t, "outline", headsTrace, "-schedule", "-dot")
	for text, want := range map[string]int{`"matmul"`: 1, `"body0" shape=box3d`: 3, "subgraph": 2, "->": 5} {
		if got := strings.Count(stdout, text); got != want {
			t.Errorf("%s appears %d times, want %d, in\n%s", text, got, want, stdout)
		}
	}
}
