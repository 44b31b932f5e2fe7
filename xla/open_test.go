package xla_test

import (
	"errors"
	"flag"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/xla"
	"github.com/reprise-ml/reprise/xla/internal/pjrt"
)

func withoutPlugins(t *testing.T) {
	if pjrt.Unsupported != nil {
		t.Skip(pjrt.Unsupported)
	}
	for _, name := range []string{"REPRISE_PJRT_PLUGIN", "VIRTUAL_ENV", "CONDA_PREFIX", "PYTHONPATH", "PATH", "HOME"} {
		t.Setenv(name, "")
	}
	if path, err := xla.FindPlugin("cuda", ""); err == nil {
		t.Skip("the system has the plugin", path)
	}
}

func touch(t *testing.T, parts ...string) string {
	path := filepath.Join(parts...)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, nil, 0o666)); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestOpenSaysWhatIsWrong(t *testing.T) {
	withoutPlugins(t)
	empty := touch(t, t.TempDir(), "empty.so")
	cases := []struct{ name, plugin, want string }{
		{"", "", `"cuda:1"`},
		{"cuda:x", "", `"cuda:1"`},
		{"cuda:-1", "", `"cuda:1"`},
		{"cuda", "", `pip install "jax[cuda13]"`},
		{"gpu", "", `"cpu" and "cuda"`},
		{"cuda", t.TempDir(), "is not a file"},
		{"rocm", empty, "empty.so"},
	}
	if _, err := pjrt.OpenLibrary("libcuda.so.1"); err != nil {
		cases = append(cases, struct{ name, plugin, want string }{"cuda", empty, "driver is missing"})
	}
	for _, c := range cases {
		if _, err := xla.Open(c.name, xla.Options{Plugin: c.plugin}); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q: got %v, want %s", c.name, err, c.want)
		}
	}
}

func TestThePluginIsFoundWherePipPutsIt(t *testing.T) {
	withoutPlugins(t)
	const packages = "lib/python3.12/site-packages/jax_plugins"
	home, environment := t.TempDir(), filepath.Join(t.TempDir(), "my [env]")
	touch(t, environment, packages, "xla_cuda12", "xla_cuda_plugin.so")
	// Each outranks those before it.
	for _, c := range []struct{ variable, value, want string }{
		{"HOME", home, touch(t, home, ".local", packages, "xla_cuda12", "xla_cuda_plugin.so")},
		{"VIRTUAL_ENV", environment, touch(t, environment, packages, "xla_cuda13", "xla_cuda_plugin.so")},
		{"REPRISE_PJRT_PLUGIN", touch(t, home, "mine.so"), filepath.Join(home, "mine.so")},
	} {
		t.Setenv(c.variable, c.value)
		if got, err := xla.FindPlugin("cuda", ""); got != c.want {
			t.Errorf("with %s: got %s, want %s: %v", c.variable, got, c.want, err)
		}
	}
}

func TestTheFlagTakesTheCPUAndRefusesNonsense(t *testing.T) {
	var device reprise.Device
	flags := flag.NewFlagSet("", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	xla.AddFlag(flags, &device)
	if err := flags.Parse([]string{"-device", "cpu"}); err != nil || device.String() != "cpu" {
		t.Errorf("got %v, %v", device, err)
	}
	if flags.Parse([]string{"-device", "cpu:1"}) == nil {
		t.Error("cpu:1 was taken")
	}
}
