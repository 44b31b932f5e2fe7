// Reprise inspects and runs models, traces and data files.
//
// Usage:
//
//	reprise COMMAND [flags] [files]
//
// Run "reprise -h" for the commands, and "reprise COMMAND -h" for the flags of one.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/pkg/errors"
)

// A command is one subcommand. Its run function writes results to stdout and progress to
// stderr, and leaves the printing of its error to the caller.
type command struct {
	name    string
	summary string
	run     func(ctx context.Context, args []string, stdout, stderr io.Writer) error
}

var commands = []command{
	{"run", "run an ONNX model, and differentiate it", runModel},
	{"export", "write an ONNX model again, as ONNX or StableHLO", runExport},
	{"schedule", "order a model or a trace so that few bytes are live at once", runSchedule},
	{"outline", "find what repeats in a model or a trace", runOutline},
	{"data", "describe a data file, or list its batches", runData},
	{"report", "make an HTML page of a training run", runReport},
	{"forest", "score rows with an XGBoost or LightGBM model", runForest},
	{"tokenize", "print the ids that a pretrained model gives to texts", runTokenize},
	{"embed", "print a pretrained model's embeddings of texts", runEmbed},
	{"predict", "classify texts or images with a pretrained model", runPredict},
	{"generate", "continue a text with a pretrained language model", runGenerate},
	{"finetune", "train a pretrained model further on a table", runFinetune},
	{"version", "print the version", runVersion},
}

// Exit codes.
const (
	exitOK          = 0
	exitFailure     = 1
	exitUsage       = 2
	exitInterrupted = 130
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// Once the first signal has asked the command to stop, a second one kills it.
	context.AfterFunc(ctx, stop)
	os.Exit(dispatch(ctx, os.Args[1:], os.Stdout, os.Stderr))
}

// dispatch runs the command that args names and returns the exit code.
func dispatch(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	if len(args) == 0 {
		printCommands(stderr)
		return exitUsage
	}
	name, args := args[0], args[1:]
	switch name {
	case "help", "-h", "-help", "--help":
		if len(args) == 0 {
			printCommands(stdout)
			return exitOK
		}
		name, args = args[0], []string{"-h"}
	case "-version", "--version":
		name = "version"
	}
	for _, c := range commands {
		if c.name == name {
			return exitCode(name, c.run(ctx, args, stdout, stderr), stderr)
		}
	}
	fmt.Fprintf(stderr, "reprise: unknown command %q\n\n", name)
	printCommands(stderr)
	return exitUsage
}

// exitCode prints what the command's error calls for and returns the matching code.
func exitCode(name string, err error, stderr io.Writer) int {
	var usage usageError
	switch {
	case err == nil, errors.Is(err, flag.ErrHelp):
		return exitOK
	case errors.Is(err, context.Canceled):
		fmt.Fprintf(stderr, "reprise %s: interrupted\n", name)
		return exitInterrupted
	case errors.As(err, &usage):
		fmt.Fprintf(stderr, "reprise %s: %v\nRun \"reprise %s -h\" for help.\n", name, err, name)
		return exitUsage
	default:
		fmt.Fprintf(stderr, "reprise %s: %v\n", name, err)
		return exitFailure
	}
}

func printCommands(w io.Writer) {
	fmt.Fprint(w, "Usage: reprise COMMAND [flags] [files]\n\nCommands:\n")
	for _, c := range commands {
		fmt.Fprintf(w, "  %-10s %s\n", c.name, c.summary)
	}
	fmt.Fprint(w, "\nRun \"reprise COMMAND -h\" for the flags of a command.\n")
}
