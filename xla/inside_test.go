package xla

import "github.com/reprise-ml/reprise/xla/internal/pjrt"

// Hardware opens a device for tests that call its plugin themselves.
func Hardware(name string) (*pjrt.Device, []pjrt.Flag, error) {
	d, err := open(name, Options{})
	if err != nil {
		return nil, nil, err
	}
	return d.pjrt, d.flags, nil
}

// FindPlugin is findPlugin.
var FindPlugin = findPlugin
