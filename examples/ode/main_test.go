package main

import (
	"strings"
	"testing"

	"github.com/reprise-ml/reprise"
)

func TestFindsTheRates(t *testing.T) {
	var out strings.Builder
	if err := run(t.Context(), &out, 200, reprise.Options{}); err != nil || !strings.Contains(out.String(), "growth [1.5000 -3.0000], meeting [-1.0000 1.0000]") {
		t.Errorf("got %v and\n%s", err, out.String())
	}
	if err := run(t.Context(), &out, 150, reprise.Options{}); err == nil {
		t.Error("150 steps were taken for 100 observations")
	}
}
