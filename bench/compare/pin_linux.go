package main

import (
	"runtime"

	"github.com/pkg/errors"
	"golang.org/x/sys/unix"
)

// pin keeps the processes that this goroutine starts to the same few processors.
func pin(processors int) error {
	runtime.LockOSThread() // a child takes its affinity from the thread that starts it
	var allowed, chosen unix.CPUSet
	if err := unix.SchedGetaffinity(0, &allowed); err != nil {
		return errors.Wrap(err, "reading the processors")
	}
	if allowed.Count() < processors {
		return errors.Errorf("-threads is %d, but there are only %d processors", processors, allowed.Count())
	}
	for cpu := 0; chosen.Count() < processors; cpu++ {
		if allowed.IsSet(cpu) {
			chosen.Set(cpu)
		}
	}
	return errors.Wrap(unix.SchedSetaffinity(0, &chosen), "choosing the processors")
}
