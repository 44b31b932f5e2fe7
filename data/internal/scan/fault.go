package scan

import (
	"fmt"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/internal/errs/advice"
	"github.com/reprise-ml/reprise/internal/files/datafile"
)

// Fault is an error at a place in the file. It is returned bare, for package data
// to make a ParseError of.
type Fault struct {
	Line   int64
	Column string
	Err    error
}

func (f *Fault) Error() string { return fmt.Sprintf("line %d: %v", f.Line, f.Err) }

// Fault returns the error at a line, and in a column unless that is "".
func (x *Indexer) Fault(line int64, column string, err error) error { return &Fault{line, column, err} }

// InColumn says which column of a record is at fault, for [Indexer.Reject] and [Indexer.BadLine].
func InColumn(column string, err error) error { return fieldError{column, err} }

type fieldError struct {
	column string
	error
}

// Reject leaves out the faulty record at that place in b, or returns its fault
// if no more bad lines are allowed.
func (x *Indexer) Reject(b *Block, at int, err error) error {
	x.Skip(b, at)
	return x.BadLine(b.LineAt(at), err)
}

// BadLine records the fault of a line that the format leaves out, or returns it
// if no more bad lines are allowed.
func (x *Indexer) BadLine(line int64, err error) error {
	var field fieldError
	if errors.As(err, &field) {
		err = field.error
	}
	if len(x.Bad) >= x.BadLines || errors.Is(err, datafile.ErrLimit) {
		if len(x.Bad) > 0 {
			err = errors.Wrapf(err, "after %d bad lines", len(x.Bad))
		}
		return x.Fault(line, field.column, err)
	}
	x.Bad = append(x.Bad, newBadLine(line, field.column, err))
	return nil
}

// badLine is the fault of a line that is left out, in a form that can be cached.
type badLine struct {
	Line            int64
	Column, Message string
	Fix             advice.Fix
}

func newBadLine(line int64, column string, err error) badLine {
	if advised, ok := err.(*advice.Error); ok { //nolint:errorlint // a search of the chain would lose the context around it
		return badLine{line, column, advised.Err.Error(), advised.Fix}
	}
	return badLine{Line: line, Column: column, Message: err.Error()}
}

// Faults returns those of the bad lines that were left out.
func (t *Index) Faults() (faults []*Fault) {
	for _, bad := range t.Bad {
		faults = append(faults, &Fault{bad.Line, bad.Column, bad.err()})
	}
	return faults
}

func (b badLine) err() error {
	if b.Fix != "" {
		return advice.With(errors.New(b.Message), b.Fix)
	}
	return errors.New(b.Message)
}
