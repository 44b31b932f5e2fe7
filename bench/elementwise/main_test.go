package main

import (
	"context"
	"strconv"
	"strings"
	"testing"
	"time"
)

func TestRunsEveryOpThatThePeerKnows(t *testing.T) {
	trials := 0
	peer := func(_ context.Context, asked trial) (time.Duration, error) {
		if trials++; !strings.Contains(peerScript, strconv.Quote(asked.name)+":") {
			t.Errorf("peer.py lacks %s", asked.name)
		}
		return time.Duration(asked.length), nil
	}
	var out strings.Builder
	if err := run(t.Context(), settings{length: 100, rounds: 1, duration: 1}, peer, &out); err != nil {
		t.Fatal(err)
	}
	if rows := strings.Count(out.String(), "\n") - 2; 2*rows != trials || !strings.Contains(out.String(), "| pow, with its gradient | float64 |") {
		t.Errorf("%d trials gave:\n%s", trials, &out)
	}
}
