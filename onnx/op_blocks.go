package onnx

import (
	"slices"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/kernel"
	"github.com/reprise-ml/reprise/internal/mathx"
	"github.com/reprise-ml/reprise/internal/quantized"
	"github.com/reprise-ml/reprise/nodes"
)

// These operators have weights of a few bits, with a scale for each block of them.
func init() {
	register(microsoft, table{
		"GatherBlockQuantized": one("data indices scales zero_points?", "bits block_size gather_axis quantize_axis", gatherBlocks).withoutGradient(),
		"MatMulBnb4":           one("A B absmax=", "K N block_size quant_type training_mode transB", matMulBnb4),
		"MatMulNBits":          one("A B scales= zero_points?= g_idx? bias?", "K N accuracy_level bits block_size", matMulNBits),
	})
}

// unpacked returns, as float32, the first so many fields of the bytes along the last axis. The lowest bits come first.
func unpacked(bytes *graph.Node, bits, count int) *graph.Node {
	fields := []*graph.Node{cast(bytes, array.Float32)}
	for base := float64(int(1) << bits); len(fields) < 8/bits; {
		last := len(fields) - 1
		higher := nodes.Floor(nodes.Scale(fields[last], 1/base))
		fields = append(fields[:last], nodes.Sub(fields[last], nodes.Scale(higher, base)), higher)
	}
	return nodes.Slice(nodes.Flatten(nodes.Stack(-1, fields...), bytes.Rank()-1), -1, 0, count)
}

func (n *Node) fieldBits() int {
	bits := n.count("bits", 4)
	if bits != 2 && bits != 4 && bits != 8 {
		n.lack("with other than 2, 4 or 8 bits")
		return 8
	}
	return bits
}

// matMulNBits multiplies by a transposed matrix of small integers, with a scale and a zero for each block of a row.
func matMulNBits(n *Node) *graph.Node {
	x, inner, columns, bits, size := n.Input(0), n.count("K", 0), n.count("N", 0), n.fieldBits(), n.count("block_size", 0)
	if n.Input(4) != nil {
		return n.lack("with g_idx")
	}
	blocks, middle := mathx.CeilDiv(inner, size), float64(int(1)<<(bits-1))
	w := coded{grid: grid{scale: nodes.Reshape(n.Input(2), columns, blocks, 1), zero: nodes.Like(x, middle)}, fixed: n.areConstants(1, 2, 3)}
	w.codes = nodes.Reshape(unpacked(nodes.Reshape(n.Input(1), columns, -1), bits, blocks*size), columns, blocks, size)
	if given := n.Input(3); given != nil {
		if given.DType() == array.Uint8 {
			given = unpacked(nodes.Reshape(given, columns, -1), bits, blocks)
		}
		w.zero = nodes.Reshape(given, columns, blocks, 1)
	}
	if w.fixed && bits == 4 && size%kernel.NibbleBlock == 0 && inner%size == 0 && x.DType() == array.Float32 && !n.failed() {
		return plus(n.nibbleProduct(x, w), n.Input(5))
	}
	weights := nodes.Slice(nodes.Flatten(w.floats(), 1), 1, 0, inner)
	return plus(n.product(x, n.once(weights, w.fixed), true), n.Input(5))
}

// nibbleProduct multiplies by constant 4-bit codes [columns, blocks, size], which stay that small.
func (n *Node) nibbleProduct(x *graph.Node, w coded) *graph.Node {
	const half, middle = kernel.NibbleBlock / 2, 8
	halves := nodes.Reshape(w.codes, w.codes.Dim(0), -1, 2, half)
	bytes := nodes.Add(nodes.Index(halves, 2, 0), nodes.Scale(nodes.Index(halves, 2, 1), 16))
	stored := n.prepared("nibbles", cast(nodes.Flatten(bytes, 1), array.Uint8), nodes.Flatten(w.scale, 1))
	y := nodes.MatMul(x, nodes.Transpose(graph.Apply(quantized.DecodeOp, quantized.Decoding{}, stored...)))
	if w.zero.Rank() == 0 || n.failed() {
		return y
	}
	// The kernels take the middle code for zero, so each block of x adds its sum times the difference.
	shifts := nodes.Flatten(nodes.Mul(nodes.Sub(nodes.Like(x, middle), w.zero), w.scale), 1)
	sums := nodes.Sum(nodes.Reshape(x, slices.Concat(x.Shape()[:x.Rank()-1], w.codes.Shape()[1:])...), -1)
	return nodes.Add(y, nodes.MatMul(sums, n.prepared("shifts", nodes.Transpose(shifts))[0]))
}

// bnb4Values holds what the codes stand for, by quant_type: the FP4 and NF4 of bitsandbytes.
var bnb4Values = [][]float32{
	{0, 1. / 192, 2. / 3, 1, 1. / 3, 1. / 2, 1. / 6, 1. / 4, 0, -1. / 192, -2. / 3, -1, -1. / 3, -1. / 2, -1. / 6, -1. / 4},
	{
		-1, -0.6961928, -0.52507305, -0.39491749, -0.28444138, -0.18477343, -0.091050036, 0,
		0.0795803, 0.1609302, 0.2461123, 0.33791524, 0.44070983, 0.562617, 0.72295684, 1,
	},
}

// matMulBnb4 has its blocks run on from row to row, and the high half of a byte first.
func matMulBnb4(n *Node) *graph.Node {
	inner, columns, size, kind := n.count("K", 0), n.count("N", 0), n.count("block_size", 0), n.Int("quant_type", -1)
	if !n.expect(kind >= 0 && kind < len(bnb4Values), "quant_type must be 0 or 1") {
		return nil
	}
	pairs := make([]float32, 0, 2*256)
	for b := range 256 {
		pairs = append(pairs, bnb4Values[kind][b>>4], bnb4Values[kind][b&15])
	}
	values := nodes.Gather(n.Graph().Const(array.Must(array.FromSlice(pairs, 256, 2))), 0, cast(n.Input(1), array.Int32))
	blocks := nodes.Reshape(withLength(nodes.Flatten(values, 0), -1, mathx.CeilDiv(inner*columns, size)*size), -1, size)
	floats := nodes.Flatten(nodes.Mul(blocks, nodes.Reshape(n.Input(2), blocks.Dim(0), 1)), 0)
	weights := nodes.Reshape(nodes.Slice(floats, 0, 0, inner*columns), columns, inner)
	return n.product(n.Input(0), n.once(weights, n.areConstants(1, 2)), n.Int("transB", 1) != 0)
}

// gatherBlocks takes codes of 4 bits, or else bytes with fields in them.
func gatherBlocks(n *Node) *graph.Node {
	rank, bits := n.Input(0).Rank(), n.fieldBits()
	axis, blocked := n.axis(n.Int("gather_axis", 0), rank), n.axis(n.Int("quantize_axis", 1), rank)
	if blocked != rank-1 || axis == blocked {
		return n.lack("with blocks along another axis than the last, or along the one that it gathers")
	}
	rows := func(x *graph.Node) *graph.Node { return nodes.Gather(x, axis, n.Input(1)) }
	codes, scales, zeros := cast(rows(n.stored(0)), array.Float32), rows(n.Input(2)), nodes.Like(n.Input(2), 0)
	packed := n.Input(0).DType() == array.Uint8
	if packed {
		codes, zeros = unpacked(codes, bits, codes.Dim(-1)*8/bits), nodes.Like(scales, float64(int(1)<<(bits-1)))
	}
	fit := n.inBlocks(codes.Shape(), -1, n.count("block_size", 128))
	if n.Input(3) != nil {
		if packed && scales.Dim(-1)*bits%8 != 0 {
			return n.lack("with rows of zero points that end within a byte, where runtimes disagree on the padding")
		}
		if zeros = cast(rows(n.stored(3)), array.Float32); packed {
			zeros = unpacked(zeros, bits, scales.Dim(-1))
		}
		zeros = fit(zeros)
	}
	return coded{grid: grid{scale: fit(scales), zero: zeros}, codes: codes}.floats()
}
