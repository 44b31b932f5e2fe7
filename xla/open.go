package xla

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/internal/compile"
	"github.com/reprise-ml/reprise/internal/cpu"
	"github.com/reprise-ml/reprise/internal/lease"
	"github.com/reprise-ml/reprise/internal/lists"
	"github.com/reprise-ml/reprise/internal/sealed"
	"github.com/reprise-ml/reprise/xla/internal/hlo"
	"github.com/reprise-ml/reprise/xla/internal/pjrt"
)

// Options adjusts a device. The zero value suits most programs.
type Options struct {
	_ sealed.Growable

	// Plugin is the path of the PJRT plugin. If it is empty, the environment variable
	// REPRISE_PJRT_PLUGIN names it, or else it is sought where pip and conda install JAX's.
	Plugin string

	// AllowTF32 lets products and convolutions of float32 round their operands to
	// 11 significant bits, which is several times as fast on NVIDIA's GPUs.
	AllowTF32 bool

	// Deterministic asks XLA for the same bits in every run on a GPU, at some cost in speed.
	Deterministic bool
}

// Format implements fmt.Formatter.
func (o Options) Format(f fmt.State, verb rune) { sealed.Format(f, verb, o) }

// ErrOutOfMemory is the cause of the error of a run for which the device had too little memory.
var ErrOutOfMemory = pjrt.ErrOutOfMemory

// Open returns the device with a name: "cpu", "cuda", or the platform of another maker's plugin. A suffix, as in
// "cuda:1", picks one of several. A process can use only one GPU of NVIDIA's. Without a suffix,
// each process that mpirun or srun has started on a host takes its own.
//
// A device stays open until the process ends, and opening it again is cheap.
func Open(name string, options Options) (reprise.Device, error) {
	if name == "cpu" {
		return reprise.Device{}, nil
	}
	d, err := open(name, options)
	if err != nil {
		return reprise.Device{}, errors.WithMessagef(err, "xla: device %q", name)
	}
	return sealed.Open(reprise.Device{}).Of(d.name, func() compile.Backend { return &backend{device: d, host: cpu.New()} }), nil
}

// A device is a piece of hardware, and how to compile for it.
type device struct {
	*hardware
	precision hlo.Precision
	flags     []pjrt.Flag
}

// hardware implements lease.Device.
type hardware struct {
	name  string
	pjrt  *pjrt.Device
	needs []pjrt.Flag
}

func (h *hardware) Upload(value *array.Array) (lease.Remote, error) { return h.pjrt.Upload(value) }

func open(name string, options Options) (*device, error) {
	platform, pick, err := parseName(name)
	if err = cmp.Or(err, pjrt.Unsupported); err != nil {
		return nil, err
	}
	path, err := findPlugin(platform, options.Plugin)
	if err != nil {
		return nil, err
	}
	h, err := opened.hardware(path, platform, pick)
	if err != nil {
		return nil, err
	}
	d := &device{h, hlo.Exact, slices.Clone(h.needs)}
	// Otherwise XLA may skip a rounding to bfloat16 that a graph asks for, and a maximum may drop a NaN.
	for _, liberty := range []string{"xla_allow_excess_precision", "xla_cpu_enable_fast_min_max", "xla_gpu_enable_fast_min_max"} {
		d.flags = append(d.flags, pjrt.BoolFlag(liberty, false))
	}
	if options.AllowTF32 {
		d.precision = hlo.Fastest
	}
	if options.Deterministic {
		d.flags = append(d.flags, pjrt.BoolFlag("xla_gpu_deterministic_ops", true))
	}
	return d, nil
}

// A picker chooses among so many devices.
type picker func(count int) (int, error)

// localRanks are where Open MPI, MPICH and Slurm number the processes of a host.
var localRanks = []string{"OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID", "SLURM_LOCALID"}

func parseName(name string) (platform string, pick picker, _ error) {
	platform, suffix, numbered := strings.Cut(name, ":")
	index, err := strconv.Atoi(suffix)
	if platform == "" || platform == "cpu" || numbered && (err != nil || index < 0) {
		return "", nil, errors.New(`want a name such as "cpu", "cuda" or "cuda:1"`)
	}
	return platform, func(count int) (int, error) {
		if !numbered {
			rank, _ := strconv.Atoi(cmp.Or(lists.Map(localRanks, os.Getenv)...))
			return max(rank, 0) % count, nil // A scheduler may show each rank its own device alone.
		}
		if index >= count {
			return 0, errors.Errorf("the devices here are numbered from 0 to %d", count-1)
		}
		return index, nil
	}, nil
}

// A registry holds what has been opened, since a plugin cannot be unloaded, and two clients would fight over memory.
type registry struct {
	sync.Mutex
	plugins map[string]*pjrt.Plugin
	clients map[string]*pjrt.Client
	devices map[slot]*hardware
}

type slot struct {
	plugin string
	index  int
}

var opened = registry{plugins: map[string]*pjrt.Plugin{}, clients: map[string]*pjrt.Client{}, devices: map[slot]*hardware{}}

func once[K comparable, V any](known map[K]*V, key K, create func() (*V, error)) (*V, error) {
	if v := known[key]; v != nil {
		return v, nil
	}
	v, err := create()
	if err == nil {
		known[key] = v
	}
	return v, err
}

func (r *registry) hardware(path, platform string, pick picker) (_ *hardware, err error) {
	r.Lock()
	defer r.Unlock()
	// A client for CUDA has just one GPU, so that the process takes no memory on the
	// others. XLA would give a second client the same one, whichever that asked for.
	var gpu cuda
	var options pjrt.ClientOptions
	if platform == "cuda" {
		if gpu, err = prepareCUDA(path, pick); err != nil {
			return nil, err
		}
		options.GPU, pick = new(int64(gpu.index)), func(int) (int, error) { return 0, nil }
	}
	plugin, err := once(r.plugins, path, func() (*pjrt.Plugin, error) { return pjrt.Load(path) })
	if err != nil {
		return nil, err
	}
	client, err := once(r.clients, path, func() (*pjrt.Client, error) { return plugin.NewClient(options) })
	if err != nil {
		return nil, err
	}
	if client.Platform != platform {
		return nil, errors.Errorf("the plugin %s is for the device %q", path, client.Platform)
	}
	index, err := pick(client.Devices())
	if err != nil {
		return nil, err
	}
	return once(r.devices, slot{path, gpu.index + index}, func() (*hardware, error) {
		d, err := client.Device(index)
		if err != nil {
			return nil, err
		}
		if platform == "cuda" && int(d.Ordinal) != gpu.index {
			return nil, errors.Errorf("a process can use one GPU, and this has opened cuda:%d; start a process for each, as mpirun does", d.Ordinal)
		}
		return &hardware{fmt.Sprintf("%s:%d (%s)", platform, d.Ordinal, d.Kind), d, gpu.flags}, nil
	})
}
