package main

import (
	"fmt"
	"io"

	"github.com/reprise-ml/reprise/data"
	"github.com/reprise-ml/reprise/internal/errs/advice"
)

// What is said about a file on standard error stays within these, whatever it holds.
const (
	maxNoteLines = 5
	maxNoteBytes = 900
)

// notesOf returns the file's notes, with the names of flags in its warnings.
func notesOf(file *data.File) []string {
	for _, warning := range file.Warnings() {
		advice.Replace(warning, flagFixes)
	}
	return file.Notes()
}

// printNotes prints the first bad line and the first notes, and counts the rest.
func printNotes(w io.Writer, bad []*data.ParseError, notes []string) {
	var lines []string
	if len(bad) > 0 {
		lines = append(lines, fmt.Sprint("left out: ", withFlagNames(bad[0])))
	}
	if len(bad) > 1 {
		lines = append(lines, fmt.Sprintf("left out: %d bad lines in all", len(bad)))
	}
	for _, note := range notes {
		lines = append(lines, "note: "+note)
	}
	size := 0
	for i, line := range lines {
		if size += len(line); i == maxNoteLines || i > 0 && size > maxNoteBytes {
			fmt.Fprintf(w, "and %d more, which a plain \"reprise data FILE\" lists\n", len(lines)-i)
			return
		}
		fmt.Fprintln(w, line)
	}
}
