package lower

import (
	"fmt"
	"slices"

	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/compile"
	"github.com/reprise-ml/reprise/internal/cpu/fuse"
	"github.com/reprise-ml/reprise/internal/cpu/vm"
)

// An update has to fit one kernel.
const _ uint = fuse.MaxSteps - compile.MaxUpdateOps

// arguments are the operands and targets of an update.
type arguments struct{ in, out []value }

// comesLast reports whether u reads no variable but its own, so that others may read that before it.
func comesLast(u compile.Update) bool { return u.Body == nil || u.InPlace }

// keepForCommit keeps the operands of the updates alive to the end. A variable
// is read in place only where it is sure to be locked and unchanged: by the
// update that assigns it, or before it is overwritten by an update that comes last.
func (b *builder) keepForCommit(p compile.Program) []arguments {
	valueOf := func(result int) value { return b.values[p.Main.Results()[result].ID()] }
	writtenLast := map[*buffer]bool{}
	for _, u := range p.Updates {
		writtenLast[valueOf(u.Targets[0]).buffer] = comesLast(u)
	}
	all := make([]arguments, len(p.Updates))
	for i, u := range p.Updates {
		args := &all[i]
		for _, target := range u.Targets {
			args.out = append(args.out, valueOf(target))
		}
		for k, operand := range u.Operands {
			n, v := p.Main.Results()[operand], valueOf(operand)
			own := slices.ContainsFunc(args.out, func(out value) bool {
				return out.buffer == v.buffer && v.Equal(out.Type) && v.offset == 0 && v.hasStrides(out.Strides)
			})
			isVariable := v.buffer.id < len(p.Leaves) && p.Leaves[v.buffer.id].Variable() != nil
			switch {
			case u.InPlace && k == 0:
			case u.InPlace && (isVariable || !v.hasStrides(v.Shape.Strides())):
				v = b.copyOf(n, v, v.Shape.Strides())
			case isVariable && (u.Body == nil || !own && !writtenLast[v.buffer]):
				v = b.copyOf(n, v, v.denseStrides())
			}
			v.buffer.kept = true
			args.in = append(args.in, v)
		}
		if u.InPlace {
			n := u.Body.Results()[0]
			b.steps = append(b.steps, &step{instr: vm.Instr{Name: "check " + n.Op().Name, Node: n, Run: n.Op().Validate}, in: args.in})
		}
	}
	return all
}

// emitCommit writes the updates. Those that are alike share a kernel.
func (b *builder) emitCommit(p compile.Program, all []arguments) error {
	type kernelKey struct {
		body    *graph.Region
		layouts string
	}
	for _, last := range []bool{false, true} {
		kernels := map[kernelKey]int{}
		for i, u := range p.Updates {
			if comesLast(u) != last {
				continue
			}
			args := all[i]
			if !comesLast(u) {
				args.in = b.chainOperands(u.Body, args)
			}
			for _, out := range args.out {
				b.code.Assigns = append(b.code.Assigns, p.Leaves[out.buffer.id].Variable())
			}
			key := kernelKey{u.Body, args.layouts()}
			if _, ok := kernels[key]; !ok {
				instr, err := updateInstr(u, args)
				if err != nil {
					return err
				}
				kernels[key], b.code.Commit = len(b.code.Commit), append(b.code.Commit, vm.Update{Instr: instr})
			}
			update := &b.code.Commit[kernels[key]]
			update.Table = append(update.Table, refsOf(args.in, args.out))
		}
	}
	return nil
}

// chainOperands returns a value for each parameter and constant of an update's body.
func (b *builder) chainOperands(body *graph.Region, args arguments) []value {
	operands := slices.Clone(args.in)
	for _, n := range body.Nodes() {
		if n.Constant() != nil {
			operands = append(operands, b.constant(n))
		}
	}
	for i, v := range operands {
		operands[i] = v.broadcast(args.out[0].Shape)
	}
	return operands
}

// shared returns the pairs of a target and an operand that are one variable.
func (a arguments) shared() (pairs [][2]int) {
	for i, out := range a.out {
		for j, in := range a.in {
			if in.buffer == out.buffer {
				pairs = append(pairs, [2]int{i, j})
			}
		}
	}
	return pairs
}

func (a arguments) layouts() string {
	text := fmt.Sprint(a.shared())
	for _, v := range a.in {
		text += fmt.Sprint(v.Type, v.Strides)
	}
	return text
}

func updateInstr(u compile.Update, args arguments) (vm.Instr, error) {
	body := u.Body
	instr := vm.Instr{Name: "assign", Node: args.out[0].buffer.Node, In: viewsOf(args.in), Out: viewsOf(args.out)}
	if body == nil {
		instr.Run = copying(args.out[0], args.in[0])
		return instr, nil
	}
	if u.InPlace {
		n := body.Results()[0]
		instr.Name, instr.Node, instr.Run = "assign "+n.Op().Name, n, forwardOf(n, args.in, args.out)
		return instr, nil
	}
	operands, nodes := body.Nodes()[:len(args.in)], body.Nodes()[len(args.in):]
	chain := fuse.Chain{Strides: args.out[0].Strides}
	if _, err := chainOf(&chain, operands, nodes, body.Results(), nil); err != nil {
		return instr, err
	}
	chain.In, chain.Out, chain.Shared = instr.In, instr.Out, args.shared()
	instr.Name, instr.Node, instr.Run = "assign "+chainName(nodes), body.Results()[0], fuse.New(chain).Run
	instr.Detail = chain
	return instr, nil
}
