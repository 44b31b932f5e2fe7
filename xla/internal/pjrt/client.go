package pjrt

import (
	"math"
	"runtime"
	"unsafe"

	"github.com/pkg/errors"
)

// A namedValue is a setting of a client.
type namedValue struct {
	header
	name   text
	kind   int32
	value  uint64 // or the address of the elements
	length int
}

const (
	integerListKind = 2
	floatKind       = 3
	boolKind        = 4
)

// memoryShare is the most that a client takes of a GPU's memory. The driver and NVIDIA's libraries need some too.
const memoryShare = 0.92

func option(name string, kind int32, value uint64) namedValue {
	return namedValue{header{size: unsafe.Sizeof(namedValue{})}, textOf(name), kind, value, 1}
}

// ClientOptions are those of the plugins for GPUs. The zero value sets none.
type ClientOptions struct {
	// GPU, unless it is nil, is the only one to use. Its memory is then taken as it is needed, and not most of it at once.
	GPU *int64
}

// Client is a plugin's hold on its devices. It stays for as long as the process.
type Client struct {
	*Plugin
	handle   handle
	Platform string
	devices  []handle
}

// NewClient creates a client.
func (p *Plugin) NewClient(o ClientOptions) (*Client, error) {
	var options []namedValue
	if o.GPU != nil {
		var pinner runtime.Pinner
		pinner.Pin(o.GPU)
		defer pinner.Unpin()
		options = []namedValue{
			option("preallocate", boolKind, 0),
			option("memory_fraction", floatKind, uint64(math.Float32bits(memoryShare))),
			option("visible_devices", integerListKind, uint64(uintptr(unsafe.Pointer(o.GPU)))),
		}
	}
	type fields struct {
		options list[namedValue]
		_       [4]handle // a store of keys and values, for clients on several hosts
		client  handle
	}
	created, err := call(p, clientCreate, fields{options: listOf(options)})
	if err != nil {
		return nil, err
	}
	platform, err := ask[text](p, clientPlatformName, created.client)
	if err != nil {
		return nil, err
	}
	devices, err := ask[list[handle]](p, clientAddressableDevices, created.client)
	if err == nil && devices.length == 0 {
		err = errors.New("the plugin finds no device")
	}
	return &Client{p, created.client, platform.String(), unsafe.Slice(devices.data, devices.length)}, err
}

// Devices returns how many the client can use.
func (c *Client) Devices() int { return len(c.devices) }

// Device is one of a client's.
type Device struct {
	*Plugin
	client, handle handle
	// Ordinal is its number on the host.
	Ordinal int32
	// Kind is the maker's name for it.
	Kind string
}

// Device returns the i-th.
func (c *Client) Device(i int) (*Device, error) {
	ordinal, err := ask[int32](c.Plugin, deviceLocalHardwareID, c.devices[i])
	if err != nil {
		return nil, err
	}
	description, err := ask[handle](c.Plugin, deviceGetDescription, c.devices[i])
	if err != nil {
		return nil, err
	}
	kind, err := ask[text](c.Plugin, descriptionKind, description)
	return &Device{c.Plugin, c.handle, c.devices[i], max(ordinal, 0), kind.String()}, err
}

// BytesInUse returns how much of the device's memory is taken.
func (d *Device) BytesInUse() (int, error) {
	type stats struct {
		inUse int
		_     [20]int64
	}
	s, err := ask[stats](d.Plugin, deviceMemoryStats, d.handle)
	return s.inUse, err
}
