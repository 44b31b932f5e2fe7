// Package origin starts an error's message with the name of the package that
// returns it. The name is kept apart from the rest, so that a caller that speaks
// in its own name can leave it out.
package origin

import (
	"fmt"

	"github.com/pkg/errors"
)

// Package is the name of a public package.
type Package string

// Errorf returns a new error of the package.
func (p Package) Errorf(format string, args ...any) error {
	return &named{p, errors.Errorf(format, args...)}
}

// Wrap makes err an error of the package. Nil stays nil.
func (p Package) Wrap(err error) error {
	if err == nil {
		return nil
	}
	return &named{p, errors.WithStack(err)}
}

// Wrapf is Wrap with some context after the package's name.
func (p Package) Wrapf(err error, format string, args ...any) error {
	if err == nil {
		return nil
	}
	return &named{p, errors.Wrapf(err, format, args...)}
}

// Drop returns an error that comes straight from a [Package] without that name,
// and any other as it is.
func Drop(err error) error {
	if e, ok := err.(*named); ok { //nolint:errorlint // a search of the chain would lose the context around it
		return e.err
	}
	return err
}

type named struct {
	pkg Package
	err error
}

func (e *named) Error() string { return string(e.pkg) + ": " + e.err.Error() }
func (e *named) Unwrap() error { return e.err }

// Cause lets errors.Cause of github.com/pkg/errors through.
func (e *named) Cause() error { return e.err }

// Format keeps the stack trace in %+v.
func (e *named) Format(s fmt.State, verb rune) {
	if verb == 'v' && s.Flag('+') {
		fmt.Fprintf(s, "%+v\n%s", e.err, e.pkg)
		return
	}
	fmt.Fprintf(s, fmt.FormatString(s, verb), e.Error())
}
