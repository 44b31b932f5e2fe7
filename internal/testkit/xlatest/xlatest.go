// Package xlatest gives tests a device other than the CPU, if REPRISE_TEST_DEVICE names one.
package xlatest

import (
	"fmt"
	"os"
	"testing"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/internal/compile"
	"github.com/reprise-ml/reprise/xla"
)

const variable = "REPRISE_TEST_DEVICE"

// IsStandIn reports whether the device's driver is the stand-in, which computes nothing.
func IsStandIn() bool { return os.Getenv("REPRISE_TEST_STAND_IN") != "" }

// TooManyBytes is more than the device has.
func TooManyBytes() int {
	if IsStandIn() {
		return 5 << 30
	}
	return 400 << 30
}

// Name returns that of the device, or skips the test.
func Name(t testing.TB) string {
	t.Helper()
	if os.Getenv(variable) == "" {
		t.Skip(variable + " names no device; see .ci/xla/run")
	}
	return os.Getenv(variable)
}

// Open opens the device, or skips the test.
func Open(t testing.TB) reprise.Device {
	t.Helper()
	device, err := xla.Open(Name(t), xla.Options{})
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
	c := &comparison{device: device, seen: map[string]bool{}}
	compile.Intercept = c.intercept
	code := m.Run()
	fmt.Printf("compared %d programs with %v, and %d differ\n", c.tried, device, c.failed)
	if c.failed > 0 || c.tried == 0 {
		return 1
	}
	return code
}
