package onnx

import (
	"cmp"
	"context"
	"io"
	"io/fs"
	"log/slog"
	"os"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/lists"
	"github.com/reprise-ml/reprise/internal/sealed"
	"github.com/reprise-ml/reprise/onnx/internal/proto"
)

const defaultMaxBytes = 16 << 30

// Options adjust how a model is imported.
type Options struct {
	_ sealed.Growable

	// Outputs names the values to compute in place of the model's own outputs.
	// They may be inner ones. Whatever they do not need is dropped, supported or not.
	Outputs []string
	// Importers adds or replaces operators. A key is the operator's type, after
	// its domain unless that is the default: "Resize", "com.example.Swish".
	Importers map[string]Importer
	// IsVariable chooses the floating-point initializers that become variables;
	// the others are constants. By default they are those that have an axis, that
	// a gradient can reach, and that are not masks of −Inf or the like. One that
	// decides a shape is always a constant. Of the variables, those that look like
	// numbers of a formula, such as rotary frequencies, are buffers unless it is set.
	// Unless it is set, too, parameters of 16 bits and two axes or more stay so, and are frozen, as after nn.Convert.
	IsVariable func(name string) bool
	// Untie chooses the initializers of which each node that reads one gets a copy of its own,
	// since exporters merge those of equal value. A copy is named "NAME.1", "NAME.2" and so on.
	// Where the file still has its name, as the output of an Identity, it is made by default.
	Untie func(name string) bool
	// Inference is for a model that was exported for training. Outside a graph for
	// training, its batch norms then use their running statistics, and nothing drops out.
	Inference bool
	// Folder holds the external data. For Load the default is the model's folder.
	Folder fs.FS
	// MaxBytes bounds the memory of all initializers together, and that of any one
	// value. The default is 16 GiB.
	MaxBytes int64
	// Compile is used by Model.Program and Model.Run.
	Compile reprise.Options
	// CacheSize is how many programs they keep, one for each set of input shapes. The default is 32.
	CacheSize int
	// RandomKey, from nodes.NewRandomKey, is what random operators draw from in a graph without a key,
	// as that of Run is. Without it they are refused.
	RandomKey *graph.Variable
	// Logger takes warnings. The default is slog's.
	Logger *slog.Logger
}

func (o Options) logger() *slog.Logger { return cmp.Or(o.Logger, slog.Default()) }

// Load imports the model in a file, with its external data.
func Load(ctx context.Context, path string, options Options) (*Model, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, errors.WithStack(err)
	}
	defer file.Close()
	if options.Folder == nil {
		options.Folder = modelFolder(path)
	}
	var data []byte
	if data, options.Folder, err = skim(file, options.Folder); err != nil {
		return nil, errors.WithMessage(err, path)
	}
	m, err := Parse(ctx, data, options)
	return m, errors.WithMessage(err, path)
}

// skim leaves large tensors in the file if it can, so that each is read once, into its place.
func skim(file *os.File, folder fs.FS) ([]byte, fs.FS, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, nil, errors.WithStack(err)
	}
	if err := proto.CheckLength(info.Size()); err != nil {
		return nil, nil, err
	}
	if info.Mode().IsRegular() {
		return proto.Skim(file, info.Size(), folder)
	}
	data, err := io.ReadAll(io.LimitReader(file, proto.MaxFileBytes+1))
	return data, folder, errors.WithStack(err)
}

// Parse imports a model from the contents of its file, which it does not keep.
func Parse(ctx context.Context, data []byte, options Options) (*Model, error) {
	options.MaxBytes = cmp.Or(options.MaxBytes, defaultMaxBytes)
	if err := checkImporters(options.Importers); err != nil {
		return nil, err
	}
	file, err := proto.DecodeModel(data)
	if err = cmp.Or(ctx.Err(), err); err != nil {
		return nil, err
	}
	p, err := newPlan(file, options)
	if err != nil {
		return nil, err
	}
	warnOfNewVersions(options.logger(), file, p)
	m := &Model{
		Parameters: map[string]*graph.Variable{}, Buffers: map[string]*graph.Variable{},
		options: options, plan: p, file: proto.Model{IRVersion: file.IRVersion, Opsets: file.Opsets, Metadata: file.Metadata},
		inputNames: sealed.New(lists.Map(p.inputs, func(in port) string { return in.Name })),
		routes:     routes{switches: p.findSwitches(), bySetting: map[setting]*route{}},
		constants:  map[int]*array.Array{}, arrays: map[*proto.Tensor]*array.Array{},
	}
	if err := m.readTensors(ctx); err != nil {
		return nil, err
	}
	return m, nil
}

// readTensors reads the initializers and the attributes that the outputs need.
func (m *Model) readTensors(ctx context.Context) error {
	attributes := m.plan.attributeTensors()
	for _, v := range m.plan.values {
		if t := v.initializer; t != nil {
			t.KeepNarrow = m.options.IsVariable == nil
		}
	}
	if err := m.checkMemory(attributes); err != nil {
		return err
	}
	for _, t := range attributes {
		a, err := t.Array(m.options.Folder)
		if err = cmp.Or(ctx.Err(), err); err != nil {
			return err
		}
		m.arrays[t] = a
		t.Release()
	}
	initial := make([]*array.Array, len(m.plan.values))
	for id, v := range m.plan.values {
		if v.initializer != nil && v.needed {
			a, err := v.initializer.Array(m.options.Folder)
			if err = cmp.Or(ctx.Err(), err); err != nil {
				return err
			}
			initial[id] = a
		}
	}
	for _, v := range m.plan.values {
		if v.initializer != nil {
			v.initializer.Release()
		}
	}
	m.adopt(initial)
	return nil
}

func (m *Model) checkMemory(attributes []*proto.Tensor) error {
	total := 0.0 // a float, since a sum of declared sizes may overflow
	for _, t := range attributes {
		total += float64(t.Bytes())
	}
	for _, v := range m.plan.values {
		if v.needed && v.initializer != nil {
			total += float64(v.initializer.Bytes())
		}
	}
	if total > float64(m.options.MaxBytes) {
		return proto.TooLargef("its tensors take %.0f bytes, and Options.MaxBytes is %d", total, m.options.MaxBytes)
	}
	return nil
}
