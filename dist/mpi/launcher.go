//go:build (linux || darwin) && (amd64 || arm64)

package mpi

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

// starters are the programs that start the ranks on a host.
var starters = []string{"hydra_pmi_proxy", "prte", "prted", "prterun", "orted", "orterun"}

// besideLauncher returns the libraries that were installed with the program that started
// this process. The system's loader would prefer those of another installation.
func besideLauncher(f *family) (paths []string) {
	for pid := os.Getppid(); pid > 1; pid = parentOf(pid) { // A script may stand in between.
		program, _ := os.Readlink(fmt.Sprintf("/proc/%d/exe", pid))
		if !slices.Contains(starters, filepath.Base(program)) {
			continue
		}
		for _, name := range f.libraries {
			for _, dir := range []string{"lib", "lib64", "lib/release"} {
				path := filepath.Join(program, "../..", dir, name)
				if _, err := os.Stat(path); err == nil {
					paths = append(paths, path)
				}
			}
		}
		break
	}
	return paths
}

// parentOf returns 0 if the system does not tell.
func parentOf(pid int) (parent int) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, rest, _ := bytes.Cut(status, []byte("\nPPid:"))
	_, _ = fmt.Sscan(string(rest), &parent)
	return parent
}
