package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestReport(t *testing.T) {
	dir := t.TempDir()
	if code, _, stderr := invoke(t, "report", dir); code != exitFailure || !strings.Contains(stderr, "not the folder of a run") {
		t.Errorf("an empty folder: exit %d, %s", code, stderr)
	}
	if err := os.WriteFile(filepath.Join(dir, "metrics.jsonl"), []byte(`{"version":1,"split":"train","step":1,"metrics":{"loss":2}}`), 0o666); err != nil {
		t.Fatal(err)
	}
	_, want, _ := invoke(t, "report", dir, "-out", "-")
	code, stdout, stderr := invoke(t, "report", dir)
	got, err := os.ReadFile(strings.TrimSpace(stdout))
	if code != exitOK || err != nil || string(got) != want || !strings.Contains(want, "<svg") {
		t.Errorf("exit %d, %v, %s%s", code, err, stdout, stderr)
	}
}
