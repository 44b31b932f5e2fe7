package kernel

import "github.com/reprise-ml/reprise/array"

// A Transform is one of the matrices of Winograd's F(2×2, 3×3), with which a
// 2×2 tile of a convolution is Aᵀ·[(G·w·Gᵀ) ⊙ (Bᵀ·x·B)]·A for a 4×4 tile x. See
// Lavin and Gray, "Fast Algorithms for Convolutional Neural Networks". The last
// rows of A and Bᵀ are negated, which cancels.
type Transform struct {
	op      int
	out, in int
	factors [4][4]float64
}

// The transforms Bᵀ, Aᵀ, A, G and Gᵀ.
var (
	WinogradInput   = &Transform{opWinogradInput, 4, 4, [4][4]float64{{1, 0, -1, 0}, {0, 1, 1, 0}, {0, -1, 1, 0}, {0, -1, 0, 1}}}
	WinogradOutput  = &Transform{opWinogradOutput, 2, 4, [4][4]float64{{1, 1, 1, 0}, {0, 1, -1, 1}}}
	WinogradGrad    = &Transform{opWinogradGrad, 4, 2, [4][4]float64{{1, 0}, {1, 1}, {1, -1}, {0, 1}}}
	WinogradWeights = &Transform{opWinogradWeights, 4, 3, [4][4]float64{{1, 0, 0}, {0.5, 0.5, 0.5}, {0.5, -0.5, 0.5}, {0, 0, 1}}}
	WinogradTaps    = &Transform{opWinogradTaps, 3, 4, [4][4]float64{{1, 0.5, 0.5, 0}, {0, 0.5, -0.5, 0}, {0, 0.5, 0.5, 1}}}
)

// FastTransforms reports whether ApplyTransform runs in assembly. Without that,
// the transforms cost about what they save.
func FastTransforms[T array.Float]() bool { return rowLoop[T](opWinogradInput, 1, 1) != nil }

// RoundsTransforms reports whether ApplyTransform can round [WinogradInput] and [WinogradGrad] of so many channels.
func RoundsTransforms(channels int) bool {
	return active.pairs != nil && active.pairs.rowLoops[opWinogradInput] != nil && channels%2 == 0 && channels <= sheetLen
}

// Grids are small square matrices whose cells are runs of channels. Cell (i, j)
// of grid t starts at Data[t*Stride+i*Down+j*Across].
type Grids[T array.Float] struct {
	Data                 []T
	Stride, Down, Across int
	Rounded              bool // whether each element holds two channels, as bfloat16; in a source, only if the destination does
}

func (g Grids[T]) cell(t, i, j, channels int) []T {
	return g.Data[t*g.Stride+i*g.Down+j*g.Across:][:channels]
}

func (g Grids[T]) operand(count, side, channels int) operand {
	if g.Rounded {
		channels /= 2
	}
	return RowsOf(g.Data, g.Stride).operand(count, (side-1)*(g.Down+g.Across)+channels)
}

// ApplyTransform sets each of count grids of dst to m·x·mᵀ, channel by channel.
func ApplyTransform[T array.Float](m *Transform, dst, x Grids[T], count, channels int) {
	if f := rowLoop[T](m.op, count, channels); f != nil {
		if x.Rounded {
			f = active.pairs.halfRowLoops[m.op]
		} else if dst.Rounded {
			f = active.pairs.rowLoops[m.op]
		}
		size := sizeOf[T]()
		s := sheet{dstDown: dst.Down * size, dstAcross: dst.Across * size, srcDown: x.Down * size, srcAcross: x.Across * size}
		s.operands[0], s.operands[1] = dst.operand(count, m.out, channels), x.operand(count, m.in, channels)
		s.run(f, count, channels)
		return
	}
	for t := range count {
		for to := range m.out * m.out {
			sum := dst.cell(t, to/m.out, to%m.out, channels)
			clear(sum)
			for from := range m.in * m.in {
				if factor := m.factors[to/m.out][from/m.in] * m.factors[to%m.out][from%m.in]; factor != 0 {
					Axpy(sum, x.cell(t, from/m.in, from%m.in, channels), T(factor))
				}
			}
		}
	}
}
