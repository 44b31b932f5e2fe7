package origin_test

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/internal/errs/origin"
)

const here origin.Package = "data"

func TestDropLeavesOutOnlyALeadingName(t *testing.T) {
	for _, c := range []struct {
		err           error
		whole, passed string
	}{
		{here.Errorf("row %d", 3), "data: row 3", "row 3"},
		{here.Wrap(io.EOF), "data: EOF", "EOF"},
		{here.Wrapf(io.EOF, "row %d", 3), "data: row 3: EOF", "row 3: EOF"},
		{errors.Wrap(here.Wrap(io.EOF), "loading"), "loading: data: EOF", "loading: data: EOF"},
		{errors.Wrap(io.EOF, "data"), "data: EOF", "data: EOF"}, // a file of that name
	} {
		if whole, passed := fmt.Sprint(c.err), fmt.Sprint(origin.Drop(c.err)); whole != c.whole || passed != c.passed {
			t.Errorf("got %q and %q, want %q and %q", whole, passed, c.whole, c.passed)
		}
	}
}

func TestNilStaysNil(t *testing.T) {
	for _, err := range []error{here.Wrap(nil), here.Wrapf(nil, "row"), origin.Drop(nil)} {
		if err != nil {
			t.Errorf("got %v", err)
		}
	}
}

func TestCauseAndStackAreKept(t *testing.T) {
	err := here.Wrap(io.EOF)
	if !errors.Is(err, io.EOF) || !errors.Is(origin.Drop(err), io.EOF) || errors.Cause(err).Error() != "EOF" {
		t.Errorf("%v has lost its cause", err)
	}
	if trace := fmt.Sprintf("%+v", err); !strings.Contains(trace, "origin_test.go") {
		t.Errorf("there is no stack in %q", trace)
	}
}
