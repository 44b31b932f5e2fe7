package pjrt

import (
	"cmp"
	"runtime"
	"slices"
	"unsafe"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/internal/mathx"
	"github.com/reprise-ml/reprise/internal/raw"
)

// Buffer is an array on a device. Its memory is freed by Release, or else some time after the buffer is unreachable.
type Buffer struct {
	plugin  *Plugin
	handle  handle
	cleanup runtime.Cleanup
}

func (p *Plugin) buffer(h handle) *Buffer {
	b := &Buffer{plugin: p, handle: h}
	b.cleanup = runtime.AddCleanup(b, func(h handle) { p.destroy(bufferDestroy, h) }, h)
	return b
}

// Release frees the buffer once the work that is under way has no more use for it. It takes nil too.
func (b *Buffer) Release() {
	if b != nil && b.handle != 0 {
		b.cleanup.Stop()
		b.plugin.destroy(bufferDestroy, b.handle)
		b.handle = 0
	}
}

var bufferTypes = map[array.DType]int32{
	array.Bool: 1, array.Int8: 2, array.Int32: 4, array.Int64: 5, array.Uint8: 6,
	array.Float16: 10, array.Float32: 11, array.Float64: 12, array.BFloat16: 13,
}

// Upload starts to copy an array to the device. The array may change as soon as it returns.
func (d *Device) Upload(a *array.Array) (*Buffer, error) {
	type fields struct {
		client       handle
		data         unsafe.Pointer
		dtype        int32
		shape        list[int]
		_            list[int] // strides
		_            int32     // 0 says that the data is read during the call only
		device       handle
		_, _         handle // memory and layout
		done, buffer handle
	}
	f, err := call(d.Plugin, clientBufferFromHost, fields{
		client: d.client, data: dataOf(a), dtype: bufferTypes[a.DType()], shape: listOf(a.Shape()), device: d.handle,
	})
	if err != nil {
		return nil, err
	}
	d.destroy(eventDestroy, f.done)
	return d.buffer(f.buffer), nil
}

// dataOf is never nil, which would only ask for the size.
func dataOf(a *array.Array) unsafe.Pointer {
	if a.Size() == 0 {
		return unsafe.Pointer(new(int64))
	}
	return raw.Base(a)
}

// Fetch copies the buffer into an array of its type and shape.
func (b *Buffer) Fetch(into *array.Array) error { return FetchAll([]*Buffer{b}, []*array.Array{into}) }

// FetchAll is Fetch for several buffers, which travel together.
func FetchAll(buffers []*Buffer, into []*array.Array) (err error) {
	var pinner runtime.Pinner
	defer pinner.Unpin()
	var events []handle
	for i := 0; i < len(buffers) && err == nil; i++ {
		data := dataOf(into[i])
		pinner.Pin(data)
		var event handle
		if event, err = buffers[i].startFetch(data, into[i]); err == nil {
			events = append(events, event)
		}
	}
	for i, event := range events {
		err = cmp.Or(err, buffers[i].plugin.await(event))
	}
	return err
}

func (b *Buffer) startFetch(data unsafe.Pointer, like *array.Array) (event handle, _ error) {
	// Without a layout the plugin would use the device's own.
	type tiledLayout struct {
		header
		minorToMajor list[int]
		_            [4]handle // no tiles, and the tag of this kind of layout
	}
	type fields struct {
		buffer handle
		layout *sized[tiledLayout]
		data   unsafe.Pointer
		bytes  int
		event  handle
	}
	axes := mathx.Below(like.Rank())
	slices.Reverse(axes)
	layout := withSize(tiledLayout{header: header{size: unsafe.Sizeof(tiledLayout{}) - unsafe.Sizeof(handle(0))}, minorToMajor: listOf(axes)})
	f, err := call(b.plugin, bufferToHost, fields{buffer: b.handle, layout: layout, data: data, bytes: len(like.Bytes())})
	return f.event, err
}

// Wait returns once the buffer is filled, with the error that kept it from that, if any.
func (b *Buffer) Wait() error {
	defer runtime.KeepAlive(b)
	event, err := ask[handle](b.plugin, bufferReadyEvent, b.handle)
	if err != nil {
		return err
	}
	return b.plugin.await(event)
}

// Donated reports whether a run has taken the buffer's memory.
func (b *Buffer) Donated() bool {
	defer runtime.KeepAlive(b)
	gone, err := ask[bool](b.plugin, bufferIsDeleted, b.handle)
	return gone || err != nil
}
