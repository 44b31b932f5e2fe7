// Package schema describes streams and chunks for the packages behind data. They
// cannot import its public types, which are the documented twins of these.
package schema

import "github.com/reprise-ml/reprise/array"

// Stream is one named part of every sequence.
type Stream struct {
	Name          string
	DType         array.DType
	Shape         array.Shape // of one sample
	Timed, Sparse bool
	Empty         bool // it has no value, so DType is a guess
}

// Column is one stream's samples for all the sequences of a chunk.
type Column struct {
	Values       *array.Array
	Starts       []int32 // of each sequence's samples, if timed
	Entries, IDs []int32 // if sparse
}

// Chunk describes a chunk without loading it.
type Chunk struct {
	Sequences int
	Lengths   []int32 // nil if all are 1
	Bytes     int64   // decoded
}

// Length returns the samples of sequence i.
func (c Chunk) Length(i int) int {
	if c.Lengths == nil {
		return 1
	}
	return int(c.Lengths[i])
}

// Samples returns the samples of all the sequences.
func (c Chunk) Samples() int64 {
	if c.Lengths == nil {
		return int64(c.Sequences)
	}
	var n int64
	for _, length := range c.Lengths {
		n += int64(length)
	}
	return n
}

// Starts returns the Starts of a column whose stream is the longest in each sequence.
func (c Chunk) Starts() []int32 {
	starts := make([]int32, c.Sequences+1)
	for i := range c.Sequences {
		starts[i+1] = starts[i] + int32(c.Length(i))
	}
	return starts
}
