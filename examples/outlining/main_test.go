package main

import (
	"strings"
	"testing"
)

func TestShowsBeforeAndAfter(t *testing.T) {
	for dot, want := range map[bool][]string{
		false: {"with 0 bodies", "with 2 bodies", "(rnn), run 100×"},
		true:  {"digraph", "loop: 100 turns"},
	} {
		var out strings.Builder
		if err := run(&out, 100, dot); err != nil {
			t.Fatal(err)
		}
		for _, part := range want {
			if !strings.Contains(out.String(), part) {
				t.Errorf("the output lacks %q:\n%s", part, out.String())
			}
		}
	}
}
