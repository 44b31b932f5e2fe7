package atomicfile

import (
	"errors"
	"syscall"
)

// LacksLocks knows the errors of Lustre without its flock option, and of NFS without its lock service.
func LacksLocks(err error) bool {
	return errors.Is(err, errors.ErrUnsupported) || errors.Is(err, syscall.ENOLCK)
}
