// Package cli is the part of main that the examples share.
//
// Like all of the examples, it is outside the API promise, and may change in any release.
package cli

import (
	"context"
	"flag"
	"fmt"
	"io"
	"os"

	"github.com/pkg/errors"
)

// Run is an example. It prints its results to stdout, and its progress to stderr.
type Run func(ctx context.Context, args []string, stdout, stderr io.Writer) error

// errUsage is a fault in the command line that has been reported.
var errUsage = errors.New("bad usage")

// Main runs an example, and exits with 2 for a bad command line and 1 for any other error.
func Main(run Run) {
	switch err := run(context.Background(), os.Args[1:], os.Stdout, os.Stderr); {
	case err == nil || errors.Is(err, flag.ErrHelp):
	case errors.Is(err, errUsage):
		os.Exit(2)
	default:
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}

// Flags returns a flag set whose help, on w, starts with usage.
func Flags(usage string, w io.Writer) *flag.FlagSet {
	flags := flag.NewFlagSet("", flag.ContinueOnError)
	flags.SetOutput(w)
	flags.Usage = func() {
		fmt.Fprintf(w, "Usage: %s\n\n", usage)
		flags.PrintDefaults()
	}
	return flags
}

// Parse reads flags from before and after the other arguments, and returns
// those, of which there must be count.
func Parse(flags *flag.FlagSet, args []string, count int) ([]string, error) {
	var others []string
	for {
		if err := flags.Parse(args); errors.Is(err, flag.ErrHelp) {
			return nil, err
		} else if err != nil {
			return nil, errUsage
		}
		if flags.NArg() == 0 {
			break
		}
		others, args = append(others, flags.Arg(0)), flags.Args()[1:]
	}
	if len(others) != count {
		return nil, Misuse(flags, "want %d arguments besides the flags, but there are %d", count, len(others))
	}
	return others, nil
}

// Misuse reports a fault in the command line, with the help, and returns the error for Main.
func Misuse(flags *flag.FlagSet, format string, args ...any) error {
	fmt.Fprintf(flags.Output(), format+"\n", args...)
	flags.Usage()
	return errUsage
}
