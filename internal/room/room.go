// Package room says whether memory can be had. Go ends a process that asks for
// more than the system gives, so a size has to be refused beforehand.
package room

import (
	"fmt"
	"math"
	"sync"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/pkg/errors"
)

// Smaller sizes are granted without reading the system's files.
const small = 16 << 20

// Limit returns the bytes that this process can hold at most: the machine's
// memory or its container's, whichever is less, and the swap space.
var Limit = sync.OnceValue(func() int {
	limit := uint64(math.MaxInt)
	for _, source := range []memlimit.Provider{memlimit.FromSystem, memlimit.FromCgroup} {
		if bytes, err := source(); err == nil && bytes < limit { // An error means that there is no such limit.
			limit = bytes
		}
	}
	return int(min(withSwap(limit), math.MaxInt))
})

// Check returns an error if so many bytes can never be held at once. Less may
// still fail, if the process or others hold too much besides.
func Check(bytes int) error {
	if bytes <= small || bytes <= Limit() {
		return nil
	}
	return errors.Errorf("%s is more than the %s of memory that this process can have", Format(bytes), Format(Limit()))
}

// Format writes a size as people read it.
func Format(bytes int) string {
	for i, unit := range []string{"TB", "GB", "MB", "kB"} {
		if size := math.Pow(1e3, float64(4-i)); float64(bytes) >= size {
			return fmt.Sprintf("%.1f %s", float64(bytes)/size, unit)
		}
	}
	return fmt.Sprintf("%d B", bytes)
}
