package main

import (
	"strconv"
	"strings"
	"testing"
)

func TestGorgoniaGetsTheTrainedWeights(t *testing.T) {
	var out strings.Builder
	if err := run(t.Context(), &out, 20); err != nil {
		t.Fatal(err)
	}
	_, figure, _ := strings.Cut(out.String(), "test error ")
	if got, err := strconv.ParseFloat(strings.TrimSpace(figure), 64); err != nil || got > 0.05 { // guessing gives 0.25
		t.Errorf("the output was\n%s", out.String())
	}
}
