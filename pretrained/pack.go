package pretrained

import (
	"context"
	"math/bits"
	"slices"
	"sort"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/tokenizer"
)

// rowTokens is how many tokens of short texts make a run: enough for fast products.
const rowTokens = 512

// paddedLength rounds up to 8, 16, 24, 32, 48, 64, 96 and so on, so that few programs are compiled.
func paddedLength(n int) int {
	step := max(1<<bits.Len(uint(n-1))/4, 8)
	return (n + step - 1) / step * step
}

// pack lists the texts of each row. It takes the longest that still fits, which leaves
// little padding.
func pack(texts []tokenizer.Encoding) (rows [][]int) {
	left := make([]int, len(texts))
	for i := range left {
		left[i] = i
	}
	length := func(i int) int { return len(texts[left[i]].IDs) }
	sort.SliceStable(left, func(i, j int) bool { return length(i) < length(j) })
	for len(left) > 0 {
		var row []int
		for room := max(rowTokens, paddedLength(length(len(left)-1))); len(left) > 0 && length(0) <= room; {
			i := sort.Search(len(left), func(i int) bool { return length(i) > room }) - 1
			row, room = append(row, left[i]), room-length(i)
			left = slices.Delete(left, i, i+1)
		}
		rows = append(rows, row)
	}
	return rows
}

// hiddenStates gives visit the [tokens, width] states of each text, in
// no particular order. They last until it returns.
func (m *Model) hiddenStates(ctx context.Context, texts []tokenizer.Encoding, visit func(text int, states *array.Array) error) error {
	outputs := []*array.Array{nil}
	for _, row := range pack(texts) {
		inputs := packedInputs(texts, row)
		program, err := m.packed.Program(inputs)
		if err != nil {
			return err
		}
		shape := program.Outputs()[0].Shape
		if outputs[0] == nil || !outputs[0].Shape().Equal(shape) {
			outputs[0] = array.Zeros(array.Float32, shape...)
		}
		if err := program.RunInto(ctx, inputs, outputs); err != nil {
			return err
		}
		states, at := array.Must(outputs[0].Reshape(shape[1:]...)), 0
		for _, i := range row {
			if err := visit(i, array.Must(states.Rows(at, at+len(texts[i].IDs)))); err != nil {
				return err
			}
			at += len(texts[i].IDs)
		}
	}
	return nil
}

// packedInputs lays texts end to end. The padding is a text of its own, with the number 0.
func packedInputs(texts []tokenizer.Encoding, row []int) array.Map {
	var ids, types, positions, segments []int64
	for number, i := range row {
		for position, id := range texts[i].IDs {
			ids, types = append(ids, int64(id)), append(types, int64(texts[i].TypeIDs[position]))
			positions, segments = append(positions, int64(position)), append(segments, int64(number+1))
		}
	}
	padded := func(values []int64) *array.Array {
		a := array.Zeros(array.Int64, 1, paddedLength(len(values)))
		copy(array.Data[int64](a), values)
		return a
	}
	return array.Map{"ids": padded(ids), "types": padded(types), "positions": padded(positions), "segments": padded(segments)}
}
