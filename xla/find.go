package xla

import (
	"cmp"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/internal/lists"
)

const pluginVariable = "REPRISE_PJRT_PLUGIN"

func findPlugin(platform, named string) (string, error) {
	if named = cmp.Or(named, os.Getenv(pluginVariable)); named != "" {
		if info, err := os.Stat(named); err != nil || info.IsDir() {
			return "", errors.Errorf("the plugin %s is not a file", named)
		}
		path, err := filepath.Abs(named)
		return path, errors.WithStack(err)
	}
	for _, folder := range packageFolders() {
		// The last is for the newest version of CUDA.
		if found := glob(folder, "jax_plugins/xla_"+platform+"*/xla_*plugin.so"); len(found) > 0 {
			return found[len(found)-1], nil
		}
	}
	if platform == "cuda" {
		return "", errors.Errorf("found no plugin; install JAX's, with NVIDIA's libraries, by\n\t%s\nand keep that environment active, or set %s to its xla_cuda_plugin.so",
			installCUDA, pluginVariable)
	}
	return "", errors.Errorf(`found no plugin; the usual devices are "cpu" and "cuda", and for another %s must name its maker's PJRT plugin`, pluginVariable)
}

// packageFolders returns where Python's packages may lie, the most deliberate place first. It runs no Python.
func packageFolders() []string {
	prefixes := []string{os.Getenv("VIRTUAL_ENV"), os.Getenv("CONDA_PREFIX")}
	if python, err := exec.LookPath("python3"); err == nil {
		prefixes = append(prefixes, filepath.Dir(filepath.Dir(python)))
	}
	if home, err := os.UserHomeDir(); err == nil {
		prefixes = append(prefixes, filepath.Join(home, ".local"))
	}
	folders := filepath.SplitList(os.Getenv("PYTHONPATH"))
	for _, prefix := range append(prefixes, "/usr/local") {
		folders = append(folders, glob(prefix, "lib/python3*/*-packages")...)
	}
	return folders
}

// glob matches a pattern inside a folder, whose own name is no pattern. An empty name matches nothing.
func glob(folder, pattern string) []string {
	if folder == "" {
		return nil
	}
	matches, _ := fs.Glob(os.DirFS(folder), pattern)
	return lists.Map(matches, func(match string) string { return filepath.Join(folder, match) })
}
