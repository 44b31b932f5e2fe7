package arch

import (
	"math/rand/v2"
	"strconv"
	"strings"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/attr"
	"github.com/reprise-ml/reprise/nn"
)

// Source gives an [Architecture] the settings of config.json, and layers with the
// weights that are stored under some path.
type Source struct {
	*Config

	// Task says which head to build, and Classes how many outputs a classifier has.
	Task    Task
	Classes int

	loader *loader
	prefix string // of the base model, which files may have or not
	path   string // below the prefix; it ends in a dot unless it is empty
	inHead bool
}

// A loader is what the sources of one call of Load share.
type loader struct {
	checkpoint
	adapter peftAdapter
	prefix  string // of the base model
	storage Storage
	rng     *rand.Rand // for a new head; nil if the stored one has to fit
	network *Network
	reads   []read
	stored  map[*graph.Variable]*tensor
}

// Base returns the source of the base model, whose weights may be stored with the prefix or without it.
func (s Source) Base(prefix string) Source {
	s.prefix = prefix + "."
	s.loader.prefix = s.prefix
	return s
}

// In returns the source of what is stored under a further part of the path.
func (s Source) In(name string) Source {
	s.path += name + "."
	return s
}

// Each returns the sources of name.0, name.1 and so on.
func (s Source) Each(name string, count int) []Source {
	// With more than there are weights, one is sure to be reported as missing.
	sources := make([]Source, max(min(count, len(s.loader.tensors)+1), 0))
	for i := range sources {
		sources[i] = s.In(name).In(strconv.Itoa(i))
	}
	return sources
}

// Head returns the source of layers that belong to the task. Where a new head is
// asked for, those that the files lack start at random. They are trained beside adapters.
func (s Source) Head() Source {
	s.inHead = true
	return s
}

// AlsoAs says that files which lack a weight may have it under another, full name, as they do a tied one.
func (s Source) AlsoAs(name, other string) {
	if t := s.loader.tensors[other]; t != nil && s.find(name) == nil {
		s.loader.tensors[s.path+name] = t
	}
}

// nameOf returns the name that transformers saves a weight or a layer under.
func (s Source) nameOf(name string) string {
	if s.Task == Features {
		return s.path + name
	}
	return s.prefix + s.path + name
}

// olderNames are those of norms in files that were converted from TensorFlow.
var olderNames = strings.NewReplacer("LayerNorm.weight", "LayerNorm.gamma", "LayerNorm.bias", "LayerNorm.beta")

// find returns a weight of the model's files, or nil.
func (s Source) find(name string) *tensor {
	t, _ := s.among(s.loader.tensors, name, olderNames)
	return t
}

func (s Source) among(tensors map[string]*tensor, name string, otherNames *strings.Replacer) (_ *tensor, fullName string) {
	for _, spelling := range []string{s.path + name, otherNames.Replace(s.path + name)} {
		for _, prefix := range []string{s.prefix, ""} {
			if t := tensors[prefix+spelling]; t != nil {
				return t, prefix + spelling
			}
		}
	}
	return nil, ""
}

// adapted is find with any adapter merged in.
func (s Source) adapted(name string, flipped bool) *tensor {
	t, err := s.loader.adapter.adapted(s, name, s.find(name), flipped)
	s.fail(err)
	return t
}

// add lists a layer in the network.
func add[L nn.Layer](s Source, name string, layer L) L {
	n := s.loader.network
	n.Layers[s.nameOf(name)] = layer
	if s.inHead {
		n.head = append(n.head, layer)
	}
	return layer
}

// variable returns a stored weight, or nil after a fault. In a new head, start may fill it instead.
func (s Source) variable(name string, start nn.Initializer, shape ...int) *graph.Variable {
	return s.load(name, start, shape, false)
}

func (s Source) load(name string, start nn.Initializer, shape array.Shape, flipped bool) *graph.Variable {
	l, t := s.loader, s.adapted(name, flipped)
	switch fits := t != nil && t.shape.Equal(shape); {
	case s.Err() != nil:
	case !fits && s.inHead && l.rng != nil:
		return nn.NewParameter(l.rng, start, shape...)
	case t == nil:
		s.fail(errors.Errorf("the weight %q is missing from the model's files", s.nameOf(name)))
	case !fits:
		s.fail(errors.Errorf("the weight %q is %v, but config.json makes it %v", t.name, t.shape, shape))
	case !attr.IsReal(t.dtype):
		s.fail(errors.Errorf("the weight %q holds %v, and only floats are supported", t.name, t.dtype))
	default:
		storage := l.storage
		if s.inHead { // It is small, and may be trained.
			storage = Float32
		}
		v, reads, err := storage.plan(t, flipped)
		s.fail(err)
		l.reads, l.stored[v] = append(l.reads, reads...), t
		return v
	}
	return nil
}
