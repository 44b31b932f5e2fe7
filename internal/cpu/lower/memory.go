package lower

import (
	"cmp"
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/internal/compile"
	"github.com/reprise-ml/reprise/internal/cpu/fuse"
	"github.com/reprise-ml/reprise/internal/cpu/vm"
	"github.com/reprise-ml/reprise/schedule"
)

// finish orders the steps, gives every buffer an address and writes the body.
func (b *builder) finish() error {
	order, err := schedule.Order(b.dependencies())
	if err != nil {
		return errors.Wrap(err, "scheduling")
	}
	unordered := slices.Clone(b.steps)
	for position, i := range order {
		b.steps[position] = unordered[i]
	}
	lives := b.lifetimes()
	b.reuseOperands(lives)
	b.carryInPlace(lives)
	for slot := range b.body.Frame {
		if err := b.plan(slot, lives); err != nil {
			return errors.Wrap(err, "planning memory")
		}
	}
	for _, s := range slices.Backward(b.steps) { // heirs are written later, so they are placed first
		for _, v := range s.out {
			if heir := v.buffer.heir; heir != nil {
				v.buffer.slot, v.buffer.offset = heir.slot, heir.offset
			}
		}
	}
	b.body.Instrs = slices.Grow(b.body.Instrs, len(b.steps))
	for _, s := range b.steps {
		b.body.Instrs = append(b.body.Instrs, s.addressed(lives))
	}
	b.body.Index = len(b.code.Bodies)
	b.code.Bodies = append(b.code.Bodies, b.body)
	return nil
}

// reads leaves out the input that a step's own product computes.
func (s *step) reads() []value {
	if s.product == nil {
		return s.in
	}
	return slices.Delete(slices.Clone(s.in), s.product.Input, s.product.Input+1)
}

func (s *step) writes() []*buffer {
	var buffers []*buffer
	for _, v := range s.out {
		if !slices.Contains(buffers[max(len(buffers)-fuse.MaxSteps, 0):], v.buffer) { // Parts of a concatenation share one.
			buffers = append(buffers, v.buffer)
		}
	}
	if s.frame[0] != nil {
		buffers = append(buffers, s.frame[:]...)
	}
	return buffers
}

func (b *builder) dependencies() schedule.Graph {
	g := schedule.Graph{Ops: make([]schedule.Op, len(b.steps)), Sizes: make([]int64, len(b.buffers))}
	for _, buf := range b.buffers {
		if buf.slot < vm.FirstParamSlot {
			g.Sizes[buf.id] = int64(buf.Bytes)
		}
		if buf.kept {
			g.Outputs = append(g.Outputs, buf.id)
		}
	}
	lastEffect := -1
	for i, s := range b.steps {
		op := &g.Ops[i]
		for _, v := range s.reads() {
			op.Reads = append(op.Reads, v.buffer.id)
		}
		for _, buf := range s.writes() {
			op.Writes = append(op.Writes, buf.id)
		}
		if s.instr.Effect {
			if lastEffect >= 0 {
				op.After = []int{lastEffect}
			}
			lastEffect = i
		}
	}
	return g
}

// life is the positions of the step that writes a buffer and the last that
// reads it. Either is -1 if the buffer comes from outside and there is none.
type life struct{ written, lastUse int }

func (b *builder) lifetimes() []life {
	lives := slices.Repeat([]life{{-1, -1}}, len(b.buffers))
	for position, s := range b.steps {
		for _, v := range s.in {
			lives[v.buffer.id].lastUse = position
		}
		for _, buf := range s.writes() {
			lives[buf.id] = life{position, position}
		}
	}
	for _, buf := range b.buffers {
		if buf.kept {
			lives[buf.id].lastUse = len(b.steps)
		}
	}
	return lives
}

// canOverwrite reports whether the step may write an output over buf, if nothing reads that later.
func (s *step) canOverwrite(output int, buf *buffer) bool {
	if s.mayOverwrite == nil {
		return false
	}
	out := s.out[output]
	for i, in := range s.in {
		if in.buffer == buf && (in.DType != out.DType || !s.mayOverwrite(output, i) || !in.isWhole() || !in.hasStrides(out.Strides)) {
			return false
		}
	}
	return true
}

// reuseOperands lets outputs take over the memory of operands that die with their step.
func (b *builder) reuseOperands(lives []life) {
	for position, s := range b.steps {
		if s.mayOverwrite == nil {
			continue
		}
		for output, out := range s.out {
			for _, in := range s.in {
				buf := in.buffer
				if buf.slot < vm.FirstParamSlot && buf.heir == nil && lives[buf.id].lastUse == position && s.canOverwrite(output, buf) {
					buf.heir = out.buffer
					break
				}
			}
		}
	}
}

// carryInPlace finds the carried results that may be the same memory as their
// parameter, so that a turn that changes a small part copies nothing.
func (b *builder) carryInPlace(lives []life) {
	donor := map[*buffer]*buffer{}
	for _, buf := range b.buffers {
		if buf.heir != nil {
			donor[buf.heir] = buf
		}
	}
	for i := range b.inPlace {
		head, param := b.pinned[i], b.values[i].buffer
		if head == nil {
			continue
		}
		for donor[head] != nil {
			head = donor[head]
		}
		written, lastRead := lives[head.id].written, lives[param.id].lastUse
		s := b.steps[written]
		output := slices.IndexFunc(s.out, func(v value) bool { return v.buffer == head })
		b.inPlace[i] = lastRead < written || lastRead == written && s.canOverwrite(output, param)
	}
}

// plan places the buffers of one arena. A line of heirs is one piece of memory.
func (b *builder) plan(slot int, lives []life) error {
	born := map[*buffer]int{}
	var owners []*buffer
	var pieces []schedule.Buffer
	for position, s := range b.steps {
		for _, buf := range s.writes() {
			start, inherited := born[buf]
			if !inherited {
				start = position
			}
			if buf.heir != nil {
				born[buf.heir] = start
			} else if buf.slot == slot {
				owners = append(owners, buf)
				pieces = append(pieces, schedule.Buffer{Size: int64(buf.Bytes), First: start, Last: lives[buf.id].lastUse})
			}
		}
	}
	arena, err := schedule.Plan(pieces)
	if err != nil {
		return err
	}
	for i, buf := range owners {
		buf.offset = int(arena.Offsets[i])
	}
	if b.body.Frame[slot] = int(arena.Size); slot == vm.ArenaSlot {
		b.body.Peak = peakOf(owners, pieces, len(b.steps))
	}
	return nil
}

func peakOf(owners []*buffer, pieces []schedule.Buffer, steps int) compile.Peak {
	change := make([]int, steps+2)
	for _, piece := range pieces {
		change[piece.First] += int(piece.Size)
		change[piece.Last+1] -= int(piece.Size)
	}
	var peak compile.Peak
	live := 0
	for position := range steps {
		if live += change[position]; live > peak.Bytes {
			peak.Step, peak.Bytes = position, live
		}
	}
	for i, piece := range pieces {
		if piece.First <= peak.Step && peak.Step <= piece.Last && piece.Size > 0 {
			peak.Live = append(peak.Live, owners[i].Buffer)
		}
	}
	slices.SortStableFunc(peak.Live, func(a, b compile.Buffer) int { return cmp.Compare(b.Bytes, a.Bytes) })
	return peak
}

func (s *step) addressed(lives []life) vm.Instr {
	instr := s.instr
	instr.In, instr.Out, instr.Refs = viewsOf(s.in), viewsOf(s.out), refsOf(s.in, s.out)
	for slot, buf := range s.frame {
		if buf != nil {
			instr.Frame[slot] = vm.Ref{Slot: slot, Offset: buf.offset}
		}
	}
	for _, v := range s.reads() {
		if writer := lives[v.buffer.id].written; writer >= 0 {
			instr.Uses = append(instr.Uses, writer)
		}
	}
	slices.Sort(instr.Uses)
	instr.Uses = slices.Compact(instr.Uses)
	return instr
}
