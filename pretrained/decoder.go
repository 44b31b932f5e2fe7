package pretrained

import (
	"context"
	"slices"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nodes"
	"github.com/reprise-ml/reprise/pretrained/arch"
)

// chunkLengths are the numbers of tokens that a run takes for each row, and so a decoder's programs.
var chunkLengths = []int{1, 4, 16, 32, 64, 128}

// cacheTokens is the length of a cache, unless the model's texts are shorter or a call
// needs more. What is never written takes no memory.
const cacheTokens = 8192

// A decoder runs a causal network over rows of tokens that grow. One call uses it at a time.
type decoder struct {
	length       int // the most tokens in a row
	step, prompt *reprise.Func
	seen         []int          // the tokens of each row that are in the cache
	outputs      []*array.Array // of the latest run
	logits       [][]float32    // of each row's next token
}

// takeDecoder returns a decoder with empty rows. Hand it to putDecoder afterwards.
func (m *Model) takeDecoder(rows, length int) *decoder {
	m.mu.Lock()
	d := m.idle
	m.idle = nil
	m.mu.Unlock()
	if d == nil || len(d.seen) != rows || d.length < length {
		return m.newDecoder(rows, length)
	}
	clear(d.seen)
	return d
}

func (m *Model) putDecoder(d *decoder) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.idle = d
}

func (m *Model) newDecoder(rows, length int) *decoder {
	d := &decoder{length: cacheTokens, seen: make([]int, rows), logits: make([][]float32, rows)}
	for d.length < length {
		d.length *= 4
	}
	d.length = min(d.length, m.Network.MaxLength)
	cache := arch.NewCache(d.length + slices.Max(chunkLengths)) // Padding is written too.
	build := func(in graph.Inputs) []*graph.Node {
		hidden := m.Network.Hidden(arch.Input{IDs: in.Get("ids"), Positions: in.Get("positions"), Cache: cache})
		last := nodes.Gather(nodes.Reshape(hidden, -1, hidden.Dim(-1)), 0, in.Get("last"))
		return []*graph.Node{m.Network.Head.Forward(last)}
	}
	options := reprise.FuncOptions{Compile: m.compile, Mode: graph.Evaluation}
	d.step = reprise.NewFunc(build, options)
	options.Compile.NoWeightCopies = true // A prompt is read once, and a step of few rows needs no copies.
	d.prompt = reprise.NewFunc(build, options)
	return d
}

// feed adds tokens to each row, and sets the logits of the rows that get any.
func (d *decoder) feed(ctx context.Context, tokens [][]int) error {
	tokens = slices.Clone(tokens)
	for {
		longest := len(slices.MaxFunc(tokens, func(a, b []int) int { return len(a) - len(b) }))
		if longest == 0 {
			return nil
		}
		size, _ := slices.BinarySearch(chunkLengths, longest)
		steps := chunkLengths[min(size, len(chunkLengths)-1)]
		if err := d.run(ctx, tokens, steps); err != nil {
			return err
		}
		for row, left := range tokens {
			if taken := min(len(left), steps); taken > 0 {
				tokens[row], d.seen[row] = left[taken:], d.seen[row]+taken
				d.logits[row] = append(d.logits[row][:0], array.Data[float32](array.Must(d.outputs[0].Rows(row, row+1)))...)
			}
		}
	}
}

// run takes the first few tokens of each row, padded to so many steps.
func (d *decoder) run(ctx context.Context, tokens [][]int, steps int) error {
	rows := len(tokens)
	ids, positions, last := array.Zeros(array.Int64, rows, steps), array.Zeros(array.Int64, rows, steps), array.Zeros(array.Int64, rows)
	for row, left := range tokens {
		array.Data[int64](last)[row] = int64(row * steps)
		for step := range steps {
			at := row*steps + step
			array.Data[int64](positions)[at] = int64(min(d.seen[row]+step, d.length-1))
			if step < len(left) {
				array.Data[int64](ids)[at], array.Data[int64](last)[row] = int64(left[step]), int64(at)
			}
		}
	}
	f, inputs := d.prompt, array.Map{"ids": ids, "positions": positions, "last": last}
	if steps == 1 {
		f = d.step
	}
	program, err := f.Program(inputs)
	if err != nil {
		return err
	}
	if d.outputs == nil {
		d.outputs = []*array.Array{array.Zeros(array.Float32, program.Outputs()[0].Shape...)}
	}
	return program.RunInto(ctx, inputs, d.outputs)
}
