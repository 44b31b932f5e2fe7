package tests

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestTheReadmeProgramTrains(t *testing.T) {
	readme, err := os.ReadFile("../README.md")
	if err != nil {
		t.Fatal(err)
	}
	_, source, _ := strings.Cut(string(readme), "```go\n")
	source, _, _ = strings.Cut(source, "```")
	table := "petal,species\n"
	for i := range 64 {
		table += fmt.Sprintf("%d.5,%s\n", i, []string{"short", "long"}[i/32])
	}
	dir := t.TempDir()
	for name, text := range map[string]string{"main.go": source, "flowers.csv": table} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	binary := filepath.Join(dir, "readme.exe")
	build, run := exec.CommandContext(t.Context(), "go", "build", "-o", binary, filepath.Join(dir, "main.go")), exec.CommandContext(t.Context(), binary)
	run.Dir = dir
	for _, cmd := range []*exec.Cmd{build, run} {
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v: %v\n%s", cmd, err, out)
		}
	}
	if _, err := os.Stat(filepath.Join(dir, "run", "model.safetensors")); err != nil {
		t.Error(err)
	}
}
