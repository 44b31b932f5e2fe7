package format_test

import (
	"errors"
	"testing"

	"github.com/reprise-ml/reprise/internal/files/format"
)

func TestUnmarshalChecksTheVersionFirst(t *testing.T) {
	type object struct{ N int }
	for _, c := range []struct {
		text        string
		read, newer bool
	}{
		{`{"version":1,"n":7}`, true, false},
		{`{"version":2,"n":7,"unknown":0}`, true, false},
		{`{"n":"seven","version":3}`, false, true},
		{`{"n":"seven","version":2}`, false, false},
		{`{"n":7}`, false, false},
		{`[]`, false, false},
	} {
		got, err := format.Unmarshal[object]([]byte(c.text), 2)
		if (err == nil && got.N == 7) != c.read || errors.Is(err, errors.ErrUnsupported) != c.newer {
			t.Errorf("%s: got %v, %v", c.text, got, err)
		}
	}
}
