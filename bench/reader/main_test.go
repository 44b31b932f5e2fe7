package main

import (
	"encoding/json"
	"testing"
)

func TestCasesRun(t *testing.T) {
	for _, name := range []string{"csv", "ctf", "shuffle"} {
		text, err := run(t.Context(), settings{name: name, bytes: mb / 5, window: mb, batch: 256})
		var result struct {
			Sequences int
			Windows   []mixing
		}
		if err != nil || json.Unmarshal(text, &result) != nil {
			t.Fatalf("%s: %v: %s", name, err, text)
		}
		// So small a file fits in every window, and is well mixed.
		if name == "shuffle" && result.Windows[0].Entropy < 0.9 || name != "shuffle" && result.Sequences < 50 {
			t.Errorf("%s: %s", name, text)
		}
	}
}
