// Package mpitest runs a test binary as the ranks of a real MPI job, on this
// machine only.
package mpitest

import (
	"context"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

// With this variable set, as in CI, a missing MPI is a failure and the slow cases run too.
const fullVariable = "REPRISE_TEST_MPI"

// rankVariable tells a test binary that it is a rank.
const rankVariable = "REPRISE_TEST_RANK"

// A Launcher is one MPI's mpirun.
type Launcher struct {
	Name    string
	Library string // its own
	path    string
	flags   []string
}

var launchers = []Launcher{
	{Name: "openmpi", Library: "libmpi.so.40", flags: strings.Fields(
		"--oversubscribe --bind-to none --mca pml ob1 --mca btl self,vader --mca oob_tcp_if_include lo")},
	{Name: "mpich", Library: "libmpich.so.12", flags: strings.Fields(
		"-launcher fork -hosts 127.0.0.1 -localhost 127.0.0.1 -genv UCX_TLS self,sm")},
}

// IsRank reports whether this process was started by [Launcher.Command].
func IsRank() bool { return os.Getenv(rankVariable) != "" }

// Slow skips a test unless $REPRISE_TEST_MPI is set.
func Slow(t *testing.T) {
	if os.Getenv(fullVariable) == "" {
		t.Skipf("set %s=1 to run this under Open MPI and MPICH", fullVariable)
	}
}

// Each runs a test under each MPI, and skips those that are not installed.
func Each(t *testing.T, test func(t *testing.T, l Launcher)) {
	for _, l := range launchers {
		t.Run(l.Name, func(t *testing.T) {
			var err error
			if l.path, err = exec.LookPath("mpirun." + l.Name); err != nil {
				if os.Getenv(fullVariable) != "" {
					t.Fatal(err)
				}
				t.Skipf("there is no mpirun.%s: apt install openmpi-bin mpich", l.Name)
			}
			if l.Name == "openmpi" && os.Geteuid() == 0 {
				l.flags = append(slices.Clone(l.flags), "--allow-run-as-root")
			}
			test(t, l)
		})
	}
}

// Other returns the MPI that is not l.
func (l Launcher) Other() Launcher {
	return launchers[slices.IndexFunc(launchers, func(other Launcher) bool { return other.Name != l.Name })]
}

// Command returns a job of the running test binary.
func (l Launcher) Command(t *testing.T, ranks int, args ...string) *exec.Cmd {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	return l.Job(t, self, ranks, args...)
}

// Job returns a job of any program. One that hangs is ended, and fails the test.
func (l Launcher) Job(t *testing.T, program string, ranks int, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, l.path, slices.Concat(l.flags, []string{"-n", strconv.Itoa(ranks), program}, args)...)
	cmd.Env = append(os.Environ(), rankVariable+"=1")
	cmd.WaitDelay = 5 * time.Second
	cmd.Cancel = func() error {
		t.Error("the job hangs")
		return cmd.Process.Signal(syscall.SIGTERM) // so that mpirun ends the ranks
	}
	return cmd
}
