package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"path/filepath"

	"github.com/reprise-ml/reprise/internal/files/atomicfile"
	"github.com/reprise-ml/reprise/report"
)

func runReport(ctx context.Context, args []string, stdout, _ io.Writer) error {
	flags := newFlagSet("report", "[flags] DIR\n\nMakes one HTML page of the training run in DIR, which may still be going on,\nand prints its path.")
	out := flags.String("out", "", "write the page to this `file`, or with - to standard output (default DIR/report.html)")
	dir, err := parseOneFile(flags, args, stdout)
	if err != nil {
		return err
	}
	if *out == "-" {
		return report.Write(ctx, stdout, dir)
	}
	if *out == "" {
		*out = filepath.Join(dir, "report.html")
	}
	var page bytes.Buffer
	if err := report.Write(ctx, &page, dir); err != nil {
		return err
	}
	if err := atomicfile.Write(*out, func(w io.Writer) error { _, err := page.WriteTo(w); return err }); err != nil {
		return err
	}
	_, err = fmt.Fprintln(stdout, *out)
	return err
}
