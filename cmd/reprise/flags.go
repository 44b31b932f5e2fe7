package main

import (
	"flag"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/pkg/errors"
)

// A usageError is a fault in the command line, as opposed to one in the work.
type usageError string

func (e usageError) Error() string { return string(e) }

// usageErrorf returns an error that makes the program point to -h and exit with exitUsage.
func usageErrorf(format string, args ...any) error {
	return usageError(fmt.Sprintf(format, args...))
}

// newFlagSet returns the flags of a command, for parseArgs. The synopsis follows the
// command's name in its help: "[flags] FILE", then any paragraphs.
func newFlagSet(name, synopsis string) *flag.FlagSet {
	flags := flag.NewFlagSet(name, flag.ContinueOnError)
	flags.Usage = func() {
		fmt.Fprintf(flags.Output(), "Usage: reprise %s %s\n\n", name, synopsis)
		flags.PrintDefaults()
	}
	return flags
}

// parseArgs parses flags that come before, between or after the files, and returns the files.
// All that follows "--" is a file. On -h it prints the help to stdout and returns
// [flag.ErrHelp], which the command returns like any other error.
func parseArgs(flags *flag.FlagSet, args []string, stdout io.Writer) ([]string, error) {
	flags.SetOutput(io.Discard)
	var files []string
	for {
		err := flags.Parse(args)
		if errors.Is(err, flag.ErrHelp) {
			flags.SetOutput(stdout)
			flags.Usage()
			return nil, err
		}
		if err != nil {
			return nil, usageError(err.Error())
		}
		rest := flags.Args()
		parsed := len(args) - len(rest)
		if len(rest) == 0 || parsed > 0 && args[parsed-1] == "--" {
			return append(files, rest...), nil
		}
		files, args = append(files, rest[0]), rest[1:]
	}
}

// parseOneFile is parseArgs for a command that takes exactly one file.
func parseOneFile(flags *flag.FlagSet, args []string, stdout io.Writer) (string, error) {
	files, err := parseArgs(flags, args, stdout)
	if err != nil {
		return "", err
	}
	if len(files) != 1 {
		return "", usageErrorf("want one file, got %d", len(files))
	}
	return files[0], nil
}

func choiceFlag(flags *flag.FlagSet, name, usage string, choices []string, set func(i int)) {
	list := strings.Join(choices, ", ")
	flags.Func(name, usage+": "+list, func(text string) error {
		i := slices.Index(choices, text)
		if i < 0 {
			return errors.Errorf("choose among %s", list)
		}
		set(i)
		return nil
	})
}

func listFlag(flags *flag.FlagSet, name, usage string, set func(items []string)) {
	flags.Func(name, usage+", parted by commas", func(text string) error { set(strings.Split(text, ",")); return nil })
}

// namedValues is a flag of the form NAME=VALUE that may be repeated.
type namedValues map[string]string

func (namedValues) String() string { return "" }

func (v namedValues) Set(text string) error {
	name, value, found := strings.Cut(text, "=")
	if !found || name == "" {
		return errors.New("want the name of an input, then =")
	}
	if _, repeated := v[name]; repeated {
		return errors.Errorf("%q is given twice", name)
	}
	v[name] = value
	return nil
}
