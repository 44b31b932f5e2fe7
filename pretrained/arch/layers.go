package arch

import (
	"cmp"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nn"
	"github.com/reprise-ml/reprise/nodes"
)

// linear is nn.Linear that can take an adapter, and knows how it is stored.
type linear struct {
	nn.Linear
	Adapter *adapter `nn:",inline"`

	flipped bool // the files hold the transpose
	tied    bool // the weight is an embedding's
	outside bool // of the base model
}

func (l *linear) Forward(x *graph.Node) *graph.Node {
	y := l.Linear.Forward(x)
	if l.Adapter == nil {
		return y
	}
	return nodes.Add(y, l.Adapter.Forward(x))
}

// Linear returns the layer with name.weight, which is out × in, and name.bias if it is to have one.
func (s Source) Linear(name string, in, out int, bias bool) nn.Layer {
	weight := s.variable(name+".weight", nn.Normal(0, Get(s.Config, "initializer_range", 0.02)), out, in)
	return s.linear(name, weight, out, bias)
}

// FlippedLinear is Linear for a weight that is stored in × out, as in the Conv1D of transformers.
func (s Source) FlippedLinear(name string, in, out int) nn.Layer {
	l := s.linear(name, s.load(name+".weight", nil, array.Shape{in, out}, true), out, true)
	l.flipped = true
	return l
}

// Unembed returns the layer that scores each token of a table. If it is tied, it
// shares the table's weight, unless the files hold a different one for it.
func (s Source) Unembed(name string, table *Embedding, tied bool) nn.Layer {
	if s.Err() != nil {
		return nil
	}
	if tied {
		tied = s.staysTied(name+".weight", s.loader.stored[table.Weight])
	}
	if shape := table.Weight.Type().Shape; !tied {
		return s.Linear(name, shape[1], shape[0], false)
	}
	l := s.linear(name, table.Weight, 0, false)
	l.tied = true
	return l
}

// staysTied reports whether a weight has the numbers of a table. An adapter may change either without the other.
func (s Source) staysTied(name string, table *tensor) bool {
	if s.find(name) == nil {
		s.loader.tensors[s.path+name] = cmp.Or(table.before, table)
	}
	own := s.adapted(name, false)
	if own == table || s.Err() != nil {
		return true
	}
	same, err := own.equal(table)
	s.fail(err)
	return same
}

func (s Source) linear(name string, weight *graph.Variable, out int, bias bool) *linear {
	l := &linear{Linear: nn.Linear{Weight: weight}, outside: s.inHead || s.prefix == ""}
	if bias {
		l.Bias = s.variable(name+".bias", nn.Constant(0), out)
	}
	return add(s, name, l)
}

// Embedding is a table of vectors, of which the one for padding gets no gradient from lookups.
type Embedding struct {
	nn.Embedding
	padding int
}

// Embedding returns the table name.weight. The id of the padding may be [NoToken].
func (s Source) Embedding(name string, count, width, padding int) *Embedding {
	return add(s, name, &Embedding{nn.Embedding{Weight: s.variable(name+".weight", nil, count, width)}, padding})
}

// Forward maps ids of any shape to [..., width].
func (e *Embedding) Forward(ids *graph.Node) *graph.Node {
	rows := e.Embedding.Forward(ids)
	if e.padding < 0 {
		return rows
	}
	isPadding := nodes.Unsqueeze(nodes.Equal(ids, nodes.Like(ids, float64(e.padding))), -1)
	return nodes.Where(isPadding, nodes.StopGradient(rows), rows)
}

// LayerNorm returns the norm with name.weight and name.bias.
func (s Source) LayerNorm(name string, width int, eps float64) nn.Layer {
	weight, bias := s.variable(name+".weight", nn.Constant(1), width), s.variable(name+".bias", nn.Constant(0), width)
	return add(s, name, &nn.LayerNorm{Weight: weight, Bias: bias, Eps: eps})
}

// RMSNorm returns the norm with name.weight.
func (s Source) RMSNorm(name string, width int, eps float64) nn.Layer {
	return add(s, name, &nn.RMSNorm{Weight: s.variable(name+".weight", nn.Constant(1), width), Eps: eps})
}

// BatchNorm returns the norm with name.weight, name.bias and the running statistics.
// Its count of batches, on which nothing depends, starts at 0.
func (s Source) BatchNorm(name string, channels int) nn.Layer {
	read := func(part string, start float64) *graph.Variable {
		return s.variable(name+"."+part, nn.Constant(start), channels)
	}
	return add(s, name, &nn.BatchNorm{
		Weight: read("weight", 1), Bias: read("bias", 0), RunningMean: read("running_mean", 0), RunningVar: read("running_var", 1),
		NumBatchesTracked: graph.ZeroVariable(array.Int64),
	})
}

// conv is nn.Conv, which cannot be made without random weights.
type conv struct {
	nn.Scope
	Weight, Bias *graph.Variable
	options      nodes.ConvOptions
}

func (c *conv) Forward(x *graph.Node) *graph.Node {
	g := x.Graph()
	defer c.Enter(g)()
	var bias *graph.Node
	if c.Bias != nil {
		bias = g.Read(c.Bias)
	}
	return nodes.Conv(x, g.Read(c.Weight), bias, c.options)
}

// Conv returns the convolution with name.weight, of the given shape, and name.bias if it is to have one.
func (s Source) Conv(name string, shape array.Shape, bias bool, options nodes.ConvOptions) nn.Layer {
	c := &conv{Weight: s.variable(name+".weight", nn.KaimingNormal(1), shape...), options: options}
	if bias {
		c.Bias = s.variable(name+".bias", nn.Constant(0), shape[0])
	}
	return add(s, name, c)
}

type offset struct {
	Value *graph.Variable `nn:",inline"`
}

func (o *offset) Forward(x *graph.Node) *graph.Node { return nodes.Add(x, x.Graph().Read(o.Value)) }

// Offset returns the layer that adds the weight of that name, such as a bias or learned positions.
func (s Source) Offset(name string, shape ...int) nn.Layer {
	return add(s, name, &offset{s.variable(name, nn.Constant(0), shape...)})
}

// Dropout returns dropout at the rate of a setting.
func (c *Config) Dropout(key string, otherwise float64) nn.Dropout {
	return nn.Dropout{P: c.Rate(key, otherwise)}
}
