package vm

import (
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/internal/compile"
	"github.com/reprise-ml/reprise/internal/raw"
	"github.com/reprise-ml/reprise/internal/sealed"
)

func (m *machine) bindOutputs(outputs []*array.Array) error {
	if err := m.outputs.Set(outputs, m.code.Outputs); err != nil {
		return err
	}
	for i, out := range outputs {
		m.main().slots[m.code.Main().ResultSlot(i)] = raw.Base(out)
	}
	return nil
}

func (m *machine) bindInputs(inputs array.Map) error {
	for i, leaf := range m.code.Leaves {
		if v := leaf.Variable(); v != nil {
			m.main().slots[FirstParamSlot+i] = raw.Base(sealed.Open(v).Value)
			continue
		}
		in, err := compile.Input(leaf, inputs)
		if err != nil {
			return err
		}
		if m.outputs.Overlap(in) {
			if m.spares[i] == nil {
				m.spares[i] = in.Clone()
			} else if err := m.spares[i].CopyFrom(in); err != nil {
				return err
			}
			in = m.spares[i]
		}
		m.main().slots[FirstParamSlot+i] = raw.Base(in)
	}
	return nil
}
