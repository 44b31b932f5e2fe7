// Package format holds the rule that all of Reprise's own stored formats share:
// each carries a version, counted from 1, and a release reads every version up
// to the one that it writes.
package format

import (
	"encoding/json"
	stderrors "errors"
	"fmt"

	"github.com/pkg/errors"
)

// newerError matches errors.ErrUnsupported.
type newerError struct{ found, current int }

func (e newerError) Error() string {
	return fmt.Sprintf("it has format version %d, and this release of Reprise reads up to version %d: use a later release", e.found, e.current)
}

func (newerError) Unwrap() error { return stderrors.ErrUnsupported }

// CheckVersion returns an error unless found is a version up to current. That
// for a newer one matches errors.ErrUnsupported.
func CheckVersion(found, current int) error {
	switch {
	case found < 1:
		return errors.New("it has no format version, so it was not written by Reprise")
	case found > current:
		return errors.WithStack(newerError{found, current})
	}
	return nil
}

// Unmarshal decodes a JSON object with a "version". It checks that first, since
// the other fields of a newer object may not fit.
func Unmarshal[T any](text []byte, current int) (value T, err error) {
	var head struct {
		Version int `json:"version"`
	}
	if err := json.Unmarshal(text, &head); err != nil {
		return value, errors.WithStack(err)
	}
	if err := CheckVersion(head.Version, current); err != nil {
		return value, err
	}
	err = json.Unmarshal(text, &value)
	return value, errors.WithStack(err)
}
