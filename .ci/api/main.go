// Command api holds Reprise's exported API to baseline.txt, and fails on any
// change that apidiff finds incompatible. From the root of the checkout:
//
//	go run -C .ci/api .            # check
//	go run -C .ci/api . -update    # make the present API the baseline
//
// The baseline is Go declarations, not apidiff's export data, which cannot be
// reviewed and can be read only by the version of the tools that wrote it.
package main

import (
	"flag"
	"fmt"
	"io"
	"log"
	"os"

	"github.com/pkg/errors"
	"golang.org/x/exp/apidiff"
)

const (
	checkout     = "../.."
	baselineFile = "baseline.txt"
	updateHint   = "go run -C .ci/api . -update"
)

func main() {
	log.SetFlags(0)
	update := flag.Bool("update", false, "make the present API the baseline")
	flag.Parse()
	if err := run(*update); err != nil {
		log.Fatal(err)
	}
}

func run(update bool) error {
	present, err := describe(checkout)
	if err != nil {
		return err
	}
	if update {
		return errors.WithStack(os.WriteFile(baselineFile, present, 0o666))
	}
	baseline, err := os.ReadFile(baselineFile)
	if err != nil {
		return errors.WithStack(err)
	}
	return compare(os.Stdout, checkout, baseline, present)
}

// describe returns the API of the module in dir, as the baseline spells it.
func describe(dir string) ([]byte, error) {
	public, err := loadPublic(dir)
	if err != nil {
		return nil, err
	}
	text, err := render(public)
	if err != nil {
		return nil, err
	}

	// What the text loses would go unguarded.
	parsed, err := parse(dir, text)
	if err != nil {
		return nil, err
	}
	for _, pkg := range public {
		if report := apidiff.Changes(pkg, parsed[pkg.Path()]); len(report.Changes) > 0 {
			return nil, errors.Errorf("the declarations written for %s differ from the package:\n%s", pkg.Path(), report)
		}
	}
	return text, nil
}

// compare lists the changes between two APIs, and returns an error if one is incompatible.
func compare(w io.Writer, dir string, baseline, present []byte) error {
	before, err := parse(dir, baseline)
	if err != nil {
		return errors.Wrap(err, baselineFile)
	}
	after, err := parse(dir, present)
	if err != nil {
		return err
	}
	report := apidiff.ModuleChanges(before.module(), after.module())
	if err := report.Text(w); err != nil {
		return errors.WithStack(err)
	}
	for _, change := range report.Changes {
		if !change.Compatible {
			return errors.New("the API has changed in a way that breaks programs")
		}
	}
	if len(report.Changes) > 0 {
		_, err = fmt.Fprintln(w, "To guard these too, run:", updateHint)
	}
	return errors.WithStack(err)
}
