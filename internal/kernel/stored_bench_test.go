package kernel

import (
	"testing"
	"unsafe"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/internal/parallel"
	"github.com/reprise-ml/reprise/internal/raw"
)

// BenchmarkStored multiplies one row by more weights than a cache holds.
func BenchmarkStored(b *testing.B) {
	const side, total = 4096, 512 << 20
	memory, scales, x := make([]byte, total), make([]float32, side*side/64), uniform[float32](newRand(), side)
	Fill(raw.As[float32](memory), 1.5)
	Fill(scales, 1)
	w, c, a := parallel.NewWorker(), rowMajor(make([]float32, side), 1, side), rowMajor(x, 1, side).Operand()
	for _, dtype := range append(narrowTypes, array.Float32) {
		b.Run(dtype.String(), func(b *testing.B) {
			weight := rowMajor(raw.As[float32](memory), side, side).Operand()
			switch weight.DType = dtype; dtype {
			case array.Int8:
				weight = Quantized(dtype, memory, scales[:side], side, side)
			case array.Uint8:
				weight = Quantized(dtype, memory, scales, side, side)
			}
			b.SetBytes(total)
			for b.Loop() {
				for start := 0; start < total; start += weight.offset(side * side) {
					weight.Base = unsafe.Pointer(&memory[start])
					Multiply(w, c, a, weight.T(), Method{Arithmetic: Int8})
				}
			}
		})
	}
}
