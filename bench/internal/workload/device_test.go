package workload

import (
	"math"
	"slices"
	"testing"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/internal/testkit/xlatest"
)

func TestWorkloadsCompileForTheDevice(t *testing.T) {
	device := xlatest.Open(t)
	configs := []Config{{Name: "bert", Weights: Int8}, {Name: "gpt", Weights: Int4}}
	for _, name := range Names {
		configs = append(configs, Config{Name: name})
	}
	for _, name := range []string{"cnn", "lstm", "gpt"} {
		configs = append(configs, Config{Name: name, Options: reprise.Options{Precision: reprise.MixedBFloat16}})
	}
	for _, config := range configs {
		t.Run(config.Name, func(t *testing.T) {
			config.Options.Device = device
			job, err := New(config)
			if err != nil {
				t.Fatal(err)
			}
			if stages := job.Program.Stats().Instructions; stages != 1 {
				t.Errorf("a step has %d stages, want one on the device", stages)
			}
		})
	}
}

func TestWorkloadsGiveTheCPUsLossesOnTheDevice(t *testing.T) {
	device := xlatest.Open(t)
	for _, name := range slices.DeleteFunc(slices.Clone(Names), func(name string) bool { return name == "gpt2" || name == "matvec" }) {
		t.Run(name, func(t *testing.T) {
			var losses [2][3]float64
			for side, options := range []reprise.Options{{}, {Device: device}} {
				job, err := New(Config{Name: name, Options: options})
				for step := 0; err == nil && step < len(losses[side]); step++ {
					losses[side][step], err = job.Step(t.Context())
				}
				if err != nil {
					t.Fatal(err)
				}
			}
			for step, want := range losses[0] {
				// Adam turns the rounding errors of small gradients into whole steps.
				if tolerance := []float64{1e-4, 1e-2, 1e-2}[step]; !(math.Abs(losses[1][step]-want) <= tolerance*math.Abs(want)) {
					t.Errorf("got the losses %v, want %v", losses[1], losses[0])
				}
			}
		})
	}
}
