package kernel

import (
	"os"
	"strings"
	"testing"
)

func TestChoose(t *testing.T) {
	sets := []instructionSet{{name: "avx2"}, {name: "go"}}
	for _, c := range []struct {
		wanted, chosen string
		refused        bool
	}{{"", "avx2", false}, {"go", "go", false}, {"avx512", "avx2", true}, {"sse9", "avx2", true}} {
		set, err := choose(c.wanted, sets)
		if set.name != c.chosen || (err != nil) != c.refused {
			t.Errorf("choose(%q) = %s, %v", c.wanted, set.name, err)
		}
		if err != nil && !strings.Contains(err.Error(), "avx2, go") {
			t.Errorf("%q does not list the choices", err)
		}
	}
}

func TestEnvironmentIsObeyed(t *testing.T) {
	wanted := os.Getenv("REPRISE_SIMD")
	if wanted == "" {
		wanted = supported()[0].name
	}
	if ISA() != wanted || Err() != nil {
		t.Errorf("ISA() = %s with error %v, want %s", ISA(), Err(), wanted)
	}
}
