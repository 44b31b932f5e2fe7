// Package clitest runs the examples in their tests.
//
// Like all of the examples, it is outside the API promise, and may change in any release.
package clitest

import (
	"flag"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/examples/shared/cli"
)

// Output runs an example that must succeed, and returns its standard output.
func Output(t *testing.T, run cli.Run, args ...string) string {
	t.Helper()
	var stdout, stderr strings.Builder
	if err := run(t.Context(), args, &stdout, &stderr); err != nil {
		t.Fatalf("%v\n%s", err, &stderr)
	}
	return stdout.String()
}

// Figure returns the number that follows label and ends the output.
func Figure(t *testing.T, output, label string) float64 {
	t.Helper()
	match := regexp.MustCompile(regexp.QuoteMeta(label) + ` (\S+)\n$`).FindStringSubmatch(output)
	if match == nil {
		t.Fatalf("the output does not end with %q and a number:\n%s", label, output)
	}
	figure, err := strconv.ParseFloat(match[1], 64)
	if err != nil {
		t.Fatal(err)
	}
	return figure
}

// Refuses checks that an example fails, and that it says want.
func Refuses(t *testing.T, run cli.Run, want string, args ...string) {
	t.Helper()
	var stderr strings.Builder
	if err := run(t.Context(), args, io.Discard, &stderr); err == nil || !strings.Contains(stderr.String()+err.Error(), want) {
		t.Errorf("%q gave the error %v, want one with %q\n%s", args, err, want, &stderr)
	}
}

// Helps checks that an example answers -h.
func Helps(t *testing.T, run cli.Run) {
	t.Helper()
	var stderr strings.Builder
	if err := run(t.Context(), []string{"-h"}, io.Discard, &stderr); !errors.Is(err, flag.ErrHelp) || !strings.HasPrefix(stderr.String(), "Usage: ") {
		t.Errorf("-h gave the error %v and the text %q", err, &stderr)
	}
}

// File writes a file in dir, and returns its path.
func File(t *testing.T, dir, name, content string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}
