// Package xlatest gives tests a device other than the CPU, if REPRISE_TEST_DEVICE names one.
package xlatest

import (
	"crypto/sha256"
	"fmt"
	"os"
	"testing"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/internal/compile"
	"github.com/reprise-ml/reprise/xla"
)

const variable = "REPRISE_TEST_DEVICE"

// Device opens the device, or skips the test.
func Device(t testing.TB) reprise.Device {
	t.Helper()
	if os.Getenv(variable) == "" {
		t.Skip(variable + " names no device; see .ci/xla")
	}
	device, err := xla.Open(os.Getenv(variable), xla.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return device
}

// Run is m.Run. With a device, it also compiles each program for that, and fails
// unless its first run there has the CPU's outputs, assignments and failures.
func Run(m *testing.M) int {
	if os.Getenv(variable) == "" {
		return m.Run()
	}
	device, err := xla.Open(os.Getenv(variable), xla.Options{})
	if err != nil {
		fmt.Println(err)
		return 1
	}
	c := &comparison{device: device, seen: map[[sha256.Size]byte]bool{}}
	compile.Intercept = c.intercept
	code := m.Run()
	fmt.Printf("compared %d programs with %v, and %d differ\n", len(c.seen), device, c.failed)
	if c.failed > 0 || len(c.seen) == 0 {
		return 1
	}
	return code
}
