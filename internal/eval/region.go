package eval

import (
	"slices"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/attr"
)

// runRegions computes n if its op is one that runs regions.
func (e Evaluator) runRegions(n *graph.Node, in []*array.Array) (results []*array.Array, isRegion bool, err error) {
	switch attrs := n.Attrs().(type) {
	case attr.Call:
		results, err = e.Region(attrs.Body, in)
	case attr.Cond:
		branch := attrs.Else
		if array.Data[bool](in[0])[0] {
			branch = attrs.Then
		}
		results, err = e.Region(branch, in[1:])
	case attr.Loop:
		results, err = e.loop(n, attrs, in)
	case attr.While:
		carried := len(n.Outputs())
		for results = in[:carried]; err == nil && array.Data[bool](results[0])[0]; {
			results, err = e.Region(attrs.Body, slices.Concat(results, in[carried:]))
		}
	default:
		return nil, false, nil
	}
	return results, true, err
}

// Region returns the results of r for one argument per parameter. They may share memory with the arguments.
func (e Evaluator) Region(r *graph.Region, args []*array.Array) ([]*array.Array, error) {
	known := values{}
	for i, param := range r.Params() {
		known[param] = args[i]
	}
	if err := e.fill(known, r.Nodes()); err != nil {
		return nil, err
	}
	return known.of(r.Results()), nil
}

func (e Evaluator) loop(n *graph.Node, loop attr.Loop, in []*array.Array) ([]*array.Array, error) {
	carried := in[:loop.Carried]
	stacks := allocate(n.Outputs()[loop.Carried:])
	for turn := range loop.Turns {
		if loop.Reverse {
			turn = loop.Turns - 1 - turn
		}
		args := slices.Clone(carried)
		for param := loop.Carried; param < len(loop.Body.Params()); param++ {
			switch from, _ := loop.Operands(param); {
			case loop.IsSliced(param):
				args = append(args, row(in[from], turn))
			case loop.IsTabled(param):
				args = append(args, in[from+turn])
			default:
				args = append(args, in[from])
			}
		}
		results, err := e.Region(loop.Body, args)
		if err != nil {
			return nil, err
		}
		carried = results[:loop.Carried]
		for i, stack := range stacks {
			if err := row(stack, turn).CopyFrom(results[loop.Carried+i]); err != nil {
				return nil, n.Wrap(err)
			}
		}
	}
	return slices.Concat(carried, stacks), nil
}

// row returns a[i], which shares the memory of a.
func row(a *array.Array, i int) *array.Array {
	return array.Must(array.Must(a.Rows(i, i+1)).Reshape(a.Shape()[1:]...))
}
