package train

import (
	"fmt"
	"io/fs"
	"strings"
	"syscall"
	"testing"

	"github.com/gofrs/flock"
)

func TestAFileSystemWithoutLocksGetsAWarning(t *testing.T) {
	defer func(own func(*flock.Flock) (bool, error)) { tryLock = own }(tryLock)
	for fault, goesOn := range map[syscall.Errno]bool{syscall.ENOSYS: true, syscall.ENOLCK: true, syscall.EOPNOTSUPP: true, syscall.EACCES: false} {
		tryLock = func(*flock.Flock) (bool, error) { return false, &fs.PathError{Op: "flock", Err: fault} }
		warning := ""
		f, err := openFolder(t.TempDir(), 1, func(format string, args ...any) { warning = fmt.Sprintf(format, args...) })
		if (err == nil) != goesOn || strings.Contains(warning, "without locks") != goesOn {
			t.Errorf("%v gives %v and the warning %q", fault, err, warning)
		}
		if err == nil {
			f.close()
		}
	}
}
