package main

import (
	"context"
	"fmt"
	"io"
	"runtime"
	"runtime/debug"

	"github.com/pkg/errors"
)

func runVersion(_ context.Context, args []string, stdout, _ io.Writer) error {
	flags := newFlagSet("version", "\n\nPrints the version of Reprise, of Go, and the platform.")
	files, err := parseArgs(flags, args, stdout)
	if err != nil {
		return err
	}
	if len(files) > 0 {
		return usageErrorf("unexpected argument %q", files[0])
	}
	version := "(devel)"
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		version = info.Main.Version
	}
	_, err = fmt.Fprintf(stdout, "reprise %s %s %s/%s\n", version, runtime.Version(), runtime.GOOS, runtime.GOARCH)
	return errors.WithStack(err)
}
