package vm

import (
	"unsafe"

	"github.com/pkg/errors"
)

// runRegion runs a call, a branch or a loop of the body whose frame is outer.
func (m *machine) runRegion(outer *frame, instr *Instr) error {
	body, refs := instr.Bodies[0], instr.Refs
	if len(instr.Bodies) == 2 {
		if !*(*bool)(outer.address(refs[0])) {
			body = instr.Bodies[1]
		}
		refs = refs[1:]
	}
	slots := m.frames[body.Index].slots
	slots[ArenaSlot], slots[StringSlot] = outer.address(instr.Frame[ArenaSlot]), outer.address(instr.Frame[StringSlot])
	if instr.Loop != nil {
		return m.runLoop(outer, instr, slots[FirstParamSlot:])
	}
	for i, ref := range refs {
		slots[FirstParamSlot+i] = outer.address(ref)
	}
	err := m.runBody(body)
	if err != nil && len(instr.Bodies) == 1 {
		// The body keeps the lines of its first instance, and the call knows which one this is.
		file, line := instr.Node.Source()
		return errors.WithMessagef(err, "in the repeat that starts at %s:%d", file, line)
	}
	return err
}

// runLoop is given the slots of the body from its first parameter on.
func (m *machine) runLoop(outer *frame, instr *Instr, slots []unsafe.Pointer) error {
	loop, body := instr.Loop, instr.Bodies[0]
	in, out := instr.Refs[:len(instr.In)], instr.Refs[len(instr.In):]
	params, results := slots[:body.Params], slots[body.Params:]
	carried := len(loop.Carries)
	firstTable := carried + len(loop.Sliced)
	firstFixed := firstTable + loop.Tabled

	for i, carry := range loop.Carries {
		if params[i] = outer.address(in[i]); carry.Spare == 0 && carry.Follows == 0 {
			results[i] = outer.address(out[i])
			carry.Copy.Run(m.worker, results[i], 0, params[i], 0)
			params[i] = results[i]
		}
	}
	for i, ref := range in[firstTable+loop.Tabled*loop.Turns:] {
		params[firstFixed+i] = outer.address(ref)
	}
	for done := 0; loop.goesOn(done, params); done++ {
		left := loop.Turns - 1 - done
		turn := done
		if loop.Reverse {
			turn = left
		}
		for i, stride := range loop.Sliced {
			params[carried+i] = unsafe.Add(outer.address(in[carried+i]), turn*stride)
		}
		for i := range loop.Tabled {
			params[firstTable+i] = outer.address(in[firstTable+i*loop.Turns+turn])
		}
		for i, stride := range loop.Stacked {
			results[carried+i] = unsafe.Add(outer.address(out[carried+i]), turn*stride)
		}
		for i, carry := range loop.Carries {
			switch {
			case carry.Follows != 0:
				results[i] = results[carry.Follows]
			case carry.Spare != 0 && left%2 != 0: // so that the last turn writes the output
				results[i] = outer.address(out[carry.Spare])
			default:
				results[i] = outer.address(out[i])
			}
		}
		if err := m.runBody(body); err != nil && loop.While {
			return errors.WithMessagef(err, "in turn %d of a While", done+1)
		} else if err != nil {
			return errors.WithMessagef(err, "in turn %d of a loop of %d", done+1, loop.Turns)
		}
		copy(params, results[:carried])
	}
	for i, carry := range loop.Carries {
		if last := outer.address(out[i]); last != params[i] {
			carry.Copy.Run(m.worker, last, 0, params[i], 0)
		}
	}
	return nil
}

func (l *Loop) goesOn(done int, params []unsafe.Pointer) bool {
	if l.While {
		return *(*bool)(params[0])
	}
	return done < l.Turns
}
