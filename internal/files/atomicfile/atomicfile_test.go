package atomicfile

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func text(s string, result error) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := io.WriteString(w, s)
		return errors.Join(err, result)
	}
}

func TestFailedWriteKeepsTheOldFile(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "file")
	if err := Write(path, text("old", nil)); err != nil {
		t.Fatal(err)
	}
	if err := Write(path, text(strings.Repeat("new", 1<<16), io.ErrShortWrite)); !errors.Is(err, io.ErrShortWrite) {
		t.Errorf("got %v, want the writer's error", err)
	}
	got, _ := os.ReadFile(path)
	entries, _ := os.ReadDir(dir)
	if string(got) != "old" || len(entries) != 1 {
		t.Errorf("the folder has %d files, and the file holds %.10q", len(entries), got)
	}
}

func TestLinksAndPermissionsSurvive(t *testing.T) {
	dir := t.TempDir()
	target, link := filepath.Join(dir, "target"), filepath.Join(dir, "link")
	if err := errors.Join(os.WriteFile(target, nil, 0o600), os.Symlink(target, link)); err != nil {
		t.Skip(err)
	}
	before, _ := os.Stat(target)
	if err := Write(link, text("new", nil)); err != nil {
		t.Fatal(err)
	}
	got, _ := os.ReadFile(target)
	if after, _ := os.Stat(target); string(got) != "new" || after.Mode() != before.Mode() {
		t.Errorf("the target holds %q with mode %v", got, after.Mode())
	}
}

func TestErrorNamesTheCallersPath(t *testing.T) {
	path := filepath.Join(t.TempDir(), "absent", "file")
	if err := Write(path, text("", nil)); !errors.Is(err, os.ErrNotExist) || strings.Contains(err.Error(), Suffix) {
		t.Errorf("got %v", err)
	}
}
