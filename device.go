package reprise

import (
	"github.com/reprise-ml/reprise/internal/compile"
	"github.com/reprise-ml/reprise/internal/cpu"
	"github.com/reprise-ml/reprise/internal/sealed"
)

// Device is where programs run. The zero value is this machine's CPU, and package xla opens others.
type Device struct{ sealedDevice }

type sealedDevice = sealed.Box[*device]

type device struct {
	name       string
	newBackend func() compile.Backend
}

// Of returns a device that is not the CPU.
func (*device) Of(name string, newBackend func() compile.Backend) Device {
	return Device{sealed.New(&device{name, newBackend})}
}

// String returns "cpu", or the name and the model of another device.
func (d Device) String() string {
	if d == (Device{}) {
		return "cpu"
	}
	return sealed.Open(d.sealedDevice).name
}

// onDevice reports whether programs run elsewhere than on the CPU.
func (o Options) onDevice() bool { return o.Device != Device{} && !o.CheckFinite }

func (o Options) newBackend() compile.Backend {
	if o.onDevice() {
		return sealed.Open(o.Device).newBackend()
	}
	return cpu.New()
}
