package main

import (
	"context"
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pkg/errors"
)

// invoke runs the program with the arguments, and returns its exit code and what it printed.
func invoke(t *testing.T, args ...string) (code int, stdout, stderr string) {
	t.Helper()
	var out, errOut strings.Builder
	code = dispatch(t.Context(), args, &out, &errOut)
	return code, out.String(), errOut.String()
}

func TestDispatch(t *testing.T) {
	for _, test := range []struct {
		args           string
		code           int
		stdout, stderr string
	}{
		{"", exitUsage, "", "Commands:"},
		{"-h", exitOK, "Commands:", ""},
		{"help version", exitOK, "Usage: reprise version", ""},
		{"version", exitOK, "reprise ", ""},
		{"version extra", exitUsage, "", `unexpected argument "extra"`},
		{"version -x", exitUsage, "", "not defined: -x"},
		{"nonesuch", exitUsage, "", `unknown command "nonesuch"`},
	} {
		code, stdout, stderr := invoke(t, strings.Fields(test.args)...)
		if code != test.code || !strings.Contains(stdout, test.stdout) || !strings.Contains(stderr, test.stderr) {
			t.Errorf("reprise %s: exit %d, stdout %q, stderr %q; want %+v", test.args, code, stdout, stderr, test)
		}
	}
}

func TestEveryCommandHasHelp(t *testing.T) {
	for _, c := range commands {
		code, stdout, stderr := invoke(t, c.name, "-h")
		if code != exitOK || !strings.Contains(stdout, "Usage: reprise "+c.name) {
			t.Errorf("reprise %s -h: exit %d, stdout %q, stderr %q", c.name, code, stdout, stderr)
		}
	}
}

func TestExitCodes(t *testing.T) {
	for want, err := range map[int]error{
		exitFailure:     errors.New("no such file"),
		exitUsage:       errors.Wrap(usageErrorf("bad flag"), "parsing"),
		exitInterrupted: errors.Wrap(context.Canceled, "reading"),
	} {
		if got := exitCode("x", err, io.Discard); got != want {
			t.Errorf("%v: exit %d, want %d", err, got, want)
		}
	}
}

func TestFlagsMixWithFiles(t *testing.T) {
	for args, want := range map[string][]string{
		"-n 3 a b":        {"a", "b"},
		"a -n 3 b":        {"a", "b"},
		"a - --n=3":       {"a", "-"},
		"a -n 3 -- -b -c": {"a", "-b", "-c"},
	} {
		flags := newFlagSet("x", "")
		n := flags.Int("n", 0, "")
		files, err := parseArgs(flags, strings.Fields(args), io.Discard)
		if err != nil || *n != 3 || !slices.Equal(files, want) {
			t.Errorf("%s: files %q, n %d, error %v; want %q and 3", args, files, *n, err, want)
		}
	}
}

// Users' scripts rely on these, so the lists only ever grow.
func TestReleasedFlagsRemain(t *testing.T) {
	const (
		cells   = " delimiter header max-chunk max-line max-spool max-streams no-quotes sheet skip-lines text"
		table   = cells + " columns decimal float missing-no-defaults missing-not-numbers missing-spellings total verbatim"
		network = " device precision quantize revision"
	)
	released := map[string]string{
		"run":      "device grad in out seed",
		"export":   "in out",
		"schedule": "dot in json shape",
		"outline":  "argument-cost call-cost dot in json loops schedule shape single-ops threshold",
		"data": "bad-lines batch-size batches budget chunk fill format image-size in-order index-cache json" +
			" max-dimension missing rank seed seek skip-unreadable window workers" + table,
		"report":   "out",
		"forest":   "codes leaves predict" + table,
		"tokenize": "json jsonl max-length no-special revision",
		"embed":    "jsonl prefix" + network,
		"predict":  "jsonl query" + network,
		"generate": "chat json no-stop prompt repetition-penalty seed temperature tokens top-k top-p" + network,
		"finetune": "accumulate batch-size data epochs holdout image label lora lr max-length memory-budget out run seed steps" + cells + network,
	}
	flagLine := regexp.MustCompile(`(?m)^  -(\S+)`)
	for _, c := range commands {
		_, help, _ := invoke(t, c.name, "-h")
		var got []string
		for _, match := range flagLine.FindAllStringSubmatch(help, -1) {
			got = append(got, match[1])
		}
		if want := slices.Sorted(strings.FieldsSeq(released[c.name])); !slices.Equal(got, want) {
			t.Errorf("reprise %s has the flags %q, want %q; list a new one here, and never take one away", c.name, got, want)
		}
		delete(released, c.name)
	}
	for name := range released {
		t.Errorf("reprise %s is gone", name)
	}
}
