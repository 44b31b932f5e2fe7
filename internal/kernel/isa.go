package kernel

import (
	"os"
	"strings"

	"github.com/pkg/errors"
)

// An instructionSet has an engine for each floating-point type, and loops for all types.
type instructionSet struct {
	name             string
	float32, float64 engine
	pairs, quads     *engine // for bfloat16 and int8, if the CPU has their instructions
	loops            *loopTable
}

var active, errChoice = choose(os.Getenv("REPRISE_SIMD"), supported())

// ISA returns the instruction set in use: "avx512", "avx2", "neon" or "go".
func ISA() string { return active.name }

// Err reports a value of REPRISE_SIMD that is unknown or that this CPU cannot
// run. The package then works as if the variable were not set.
func Err() error { return errChoice }

// supported returns the instruction sets that this CPU can run, best first.
func supported() []instructionSet {
	return append(vectorSets(), instructionSet{name: "go", float32: goEngine[float32](), float64: goEngine[float64](), loops: new(loopTable)})
}

func choose(wanted string, sets []instructionSet) (instructionSet, error) {
	var names []string
	for _, set := range sets {
		if wanted == "" || wanted == set.name {
			return set, nil
		}
		names = append(names, set.name)
	}
	return sets[0], errors.Errorf("REPRISE_SIMD=%q is not an instruction set that this CPU can run: unset it, or use one of %s",
		wanted, strings.Join(names, ", "))
}
