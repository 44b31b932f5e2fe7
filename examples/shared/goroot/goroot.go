// Package goroot finds the sources of the Go installation, which some examples train on.
//
// Like all of the examples, it is outside the API promise, and may change in any release.
package goroot

import (
	"context"
	"go/build"
	"os/exec"
	"path/filepath"
	"strings"
)

// Src returns a path below GOROOT/src.
func Src(ctx context.Context, elements ...string) string {
	root := build.Default.GOROOT // where this program was built, unless $GOROOT is set
	if out, err := exec.CommandContext(ctx, "go", "env", "GOROOT").Output(); err == nil {
		root = strings.TrimSpace(string(out))
	}
	return filepath.Join(root, "src", filepath.Join(elements...))
}
