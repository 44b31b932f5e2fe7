package nodes_test

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/reprise-ml/reprise/internal/testkit/xlatest"
	"github.com/reprise-ml/reprise/optest"
)

// compilerOps are made by the compiler's passes alone, and are checked in package tests.
var compilerOps = []string{"checkpoint", "fence", "unbatched", "infinite_terms", "pack", "packed_matmul", "dequantize", "quantized_matmul"}

// TestMain walks the registry after a full run, and fails for every built-in op
// that no optest check has reached. Ops that tests register start with "test.".
func TestMain(m *testing.M) {
	code := xlatest.Run(m)
	filtered := slices.ContainsFunc([]string{"test.run", "test.skip", "test.list", "test.fuzz"}, func(name string) bool {
		return flag.Lookup(name).Value.String() != ""
	})
	unchecked := slices.DeleteFunc(optest.Unchecked(""), func(name string) bool {
		return strings.HasPrefix(name, "test.") || slices.Contains(compilerOps, name)
	})
	if code == 0 && !filtered && len(unchecked) > 0 {
		fmt.Println("FAIL: no optest check reaches the ops", unchecked)
		code = 1
	}
	os.Exit(code)
}
