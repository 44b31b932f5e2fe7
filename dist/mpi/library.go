//go:build (linux || darwin) && (amd64 || arm64)

package mpi

import (
	"bytes"
	"os"
	"strings"
	"unsafe"

	"github.com/ebitengine/purego"
	"github.com/pkg/errors"
)

// A library is a loaded MPI. Its handles are 32-bit integers in MPICH and
// pointers in Open MPI and the standard ABI; a register holds either.
type library struct {
	name    string
	handle  uintptr
	missing error // the first symbol that was not found

	initThread, finalize, commRank, commSize, commSplitType uintptr
	allreduce, bcast, ibarrier, test                        uintptr

	world, float, double, byte, sum, noInfo, inPlace, sameHost uintptr

	funneled uintptr // MPI_THREAD_FUNNELED: many threads, of which one calls MPI
}

// keepSignals stops the transports under MPI from taking over signals. Go needs
// SIGSEGV to turn a nil pointer into a panic that can be recovered.
var keepSignals = map[string]string{
	"UCX_ERROR_SIGNALS":  "",
	"UCX_DEBUG_SIGNO":    "0",
	"IPATH_NO_BACKTRACE": "1",
}

// load finds the library that suits the job, or loads the named one.
func load(j job, name string) (*library, error) {
	for variable, value := range keepSignals {
		if err := os.Setenv(variable, value); err != nil {
			return nil, errors.WithStack(err)
		}
	}
	names := append(besideLauncher(j.family), j.family.libraries...)
	if name != "" {
		names = []string{name}
	}
	var first error
	for _, name := range names {
		// Global, because Open MPI's plug-ins look for its symbols.
		handle, err := purego.Dlopen(name, purego.RTLD_NOW|purego.RTLD_GLOBAL)
		if err == nil {
			l := &library{name: name, handle: handle}
			return l, l.bind(j)
		}
		if first == nil {
			first = err
		}
	}
	return nil, errors.Errorf("cannot load an MPI library (%v): %s", first, j.advice())
}

func (l *library) symbol(name string) uintptr {
	address, err := purego.Dlsym(l.handle, name)
	if l.missing == nil {
		l.missing = err
	}
	return address
}

func (l *library) bind(j job) error {
	version := l.version()
	switch family := familyOf(version); {
	case family == nil:
		return errors.Errorf("%s is neither Open MPI nor MPICH (its version is %.60q): %s", l.name, version, j.advice())
	case family != j.family && j.strict:
		return errors.Errorf("%s is %s, which does not match the launcher: %s", l.name, family.name, j.advice())
	case l.hasStandardABI():
		l.world, l.sum, l.noInfo = 0x101, 0x21, 0x130
		l.float, l.double, l.byte = 0x210, 0x214, 0x247
		l.inPlace, l.sameHost, l.funneled = 1, 221, 1024
	case family == openMPI:
		l.world, l.sum, l.noInfo = l.symbol("ompi_mpi_comm_world"), l.symbol("ompi_mpi_op_sum"), l.symbol("ompi_mpi_info_null")
		l.float, l.double, l.byte = l.symbol("ompi_mpi_float"), l.symbol("ompi_mpi_double"), l.symbol("ompi_mpi_byte")
		l.inPlace, l.sameHost, l.funneled = 1, 0, 1
	default:
		l.world, l.sum, l.noInfo = 0x44000000, 0x58000003, 0x1c000000
		l.float, l.double, l.byte = 0x4c00040a, 0x4c00080b, 0x4c00010d
		l.inPlace, l.sameHost, l.funneled = ^uintptr(0), 1, 1
	}
	l.initThread, l.finalize = l.symbol("MPI_Init_thread"), l.symbol("MPI_Finalize")
	l.commRank, l.commSize, l.commSplitType = l.symbol("MPI_Comm_rank"), l.symbol("MPI_Comm_size"), l.symbol("MPI_Comm_split_type")
	l.allreduce, l.bcast = l.symbol("MPI_Allreduce"), l.symbol("MPI_Bcast")
	l.ibarrier, l.test = l.symbol("MPI_Ibarrier"), l.symbol("MPI_Test")
	return errors.Wrapf(l.missing, "%s lacks part of MPI 3: %s", l.name, j.advice())
}

// hasStandardABI reports whether the library has the binary interface of MPI 5. One with its own gives the version −1.
func (l *library) hasStandardABI() bool {
	var major, minor int32
	function, err := purego.Dlsym(l.handle, "MPI_Abi_get_version")
	return err == nil && call("MPI_Abi_get_version", function, uintptr(unsafe.Pointer(&major)), uintptr(unsafe.Pointer(&minor))) == nil && major > 0
}

// version may be called before MPI has started. It is empty if the library is no MPI.
func (l *library) version() string {
	const room = 8192 // MPI_MAX_LIBRARY_VERSION_STRING in MPICH, the longer of the two
	text, length := make([]byte, room), int32(0)
	if function := l.symbol("MPI_Get_library_version"); function != 0 {
		_ = call("MPI_Get_library_version", function, uintptr(unsafe.Pointer(&text[0])), uintptr(unsafe.Pointer(&length)))
	}
	text, _, _ = bytes.Cut(text, []byte{0})
	return strings.TrimSpace(string(text))
}

// call calls a function of MPI. What the arguments point to stays put meanwhile.
//
//go:uintptrescapes
func call(name string, function uintptr, args ...uintptr) error {
	if code, _, _ := purego.SyscallN(function, args...); int32(code) != 0 {
		return errors.Errorf("%s failed with code %d", name, int32(code))
	}
	return nil
}
