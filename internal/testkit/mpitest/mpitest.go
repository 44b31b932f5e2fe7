// Package mpitest runs a test binary as the ranks of a real MPI job, on this
// machine only.
package mpitest

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/reprise-ml/reprise/internal/lists"
)

// With this variable set, as in CI, a missing MPI is a failure and the slow cases run too.
const fullVariable = "REPRISE_TEST_MPI"

// moreVariable lists the folders of further installations, as PATH does. Each has bin/mpirun.
const moreVariable = "REPRISE_TEST_MPI_PREFIXES"

// rankVariable tells a test binary that it is a rank.
const rankVariable = "REPRISE_TEST_RANK"

// A Launcher is one MPI's mpirun.
type Launcher struct {
	Name    string
	Family  string // the Name of Debian's package of the same kind
	Library string // its own
	Prefix  string // where it is installed, unless it is Debian's
	path    string
	flags   []string
}

var launchers = []Launcher{
	{Name: "openmpi", Family: "openmpi", Library: "libmpi.so.40", flags: strings.Fields(
		"--oversubscribe --bind-to none --mca pml ob1 --mca btl self,vader --mca oob_tcp_if_include lo")},
	{Name: "mpich", Family: "mpich", Library: "libmpich.so.12", flags: strings.Fields(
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
	for _, l := range slices.Concat(launchers, lists.Map(filepath.SplitList(os.Getenv(moreVariable)), installedIn)) {
		t.Run(l.Name, func(t *testing.T) {
			var err error
			if l.path, err = exec.LookPath(cmp.Or(l.path, "mpirun."+l.Name)); err != nil {
				if os.Getenv(fullVariable) != "" {
					t.Fatal(err)
				}
				t.Skipf("there is no mpirun.%s: apt install openmpi-bin mpich", l.Name)
			}
			if l.Family == "openmpi" && os.Geteuid() == 0 {
				l.flags = append(slices.Clone(l.flags), "--allow-run-as-root")
			}
			test(t, l)
		})
	}
}

func installedIn(prefix string) Launcher {
	l := launchers[1]
	if _, err := os.Stat(filepath.Join(prefix, "lib", launchers[0].Library)); err == nil {
		l = launchers[0]
		l.flags = l.flags[:len(l.flags)-3] // Version 5 refuses to be kept to the loopback interface.
	}
	l.Name, l.Prefix, l.path = filepath.Base(prefix), prefix, filepath.Join(prefix, "bin", "mpirun")
	return l
}

// Other returns an MPI of the other family.
func (l Launcher) Other() Launcher {
	return launchers[slices.IndexFunc(launchers, func(other Launcher) bool { return other.Family != l.Family })]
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
