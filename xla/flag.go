package xla

import (
	"flag"

	"github.com/reprise-ml/reprise"
)

// AddFlag gives a command the flag -device, which opens the device that it names and stores it in target.
func AddFlag(flags *flag.FlagSet, target *reprise.Device) {
	flags.Func("device", "the `name` of the device to run on: cpu (default), cuda, or one of several GPUs, as in cuda:1", func(name string) (err error) {
		*target, err = Open(name, Options{})
		return err
	})
}
