package main

import (
	"bytes"
	"encoding/json"
	"math"
	"testing"
)

func TestMeasureAlone(t *testing.T) {
	var output bytes.Buffer
	if err := measure(t.Context(), "mlp-small", 2, 3, &output); err != nil {
		t.Fatal(err)
	}
	var got timing
	if err := json.Unmarshal(output.Bytes(), &got); err != nil || got.Ranks != 1 || got.Rows != 64 || len(got.Messages) > 0 {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestProjection(t *testing.T) {
	// Six rounds of 0.1 ms, and 1.5 MB at 1 MB a millisecond.
	if got := (network{hosts: 4, gigabits: 8, micros: 100}).exchangeMillis([]int{1e6}); math.Abs(got-2.1) > 1e-9 {
		t.Errorf("got %v ms, want 2.1", got)
	}
}
