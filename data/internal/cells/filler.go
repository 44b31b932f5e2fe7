package cells

import "github.com/reprise-ml/reprise/array"

// Filler writes values one after another into a new array.
type Filler struct {
	Array    *array.Array
	float64s []float64
	float32s []float32
	int64s   []int64
	bools    []bool
	strings  []string
	at       int
	missing  float64 // what a missing number becomes
}

// NewFiller returns a Filler of an array of so many rows, each of one sample.
func NewFiller(dtype array.DType, rows int, sample array.Shape, missing *Missing) Filler {
	f := Filler{Array: array.Zeros(dtype, append([]int{rows}, sample...)...), missing: missing.number()}
	switch dtype {
	case array.Float64:
		f.float64s = array.Data[float64](f.Array)
	case array.Float32:
		f.float32s = array.Data[float32](f.Array)
	case array.Int64:
		f.int64s = array.Data[int64](f.Array)
	case array.Bool:
		f.bools = array.Data[bool](f.Array)
	default:
		f.strings = array.Data[string](f.Array)
	}
	return f
}

// Add writes the next element.
func (f *Filler) Add(v *Value) {
	number, whole := v.Float, v.Int
	if v.Kind == None {
		number, whole = f.missing, int64(f.missing)
	}
	switch {
	case f.float64s != nil:
		f.float64s[f.at] = number
	case f.float32s != nil:
		f.float32s[f.at] = float32(number)
	case f.int64s != nil:
		f.int64s[f.at] = whole
	case f.bools != nil:
		f.bools[f.at] = number != 0
	case v.Kind != None:
		f.strings[f.at] = string(v.Text)
	}
	f.at++
}

// AddStrided writes n numbers that lie stride apart to an array of float64 or int64.
func (f *Filler) AddStrided(numbers []float64, stride, n int) {
	if f.float64s != nil {
		copyStrided(f.float64s[f.at:][:n], numbers, stride)
	} else {
		copyStrided(f.int64s[f.at:][:n], numbers, stride)
	}
	f.at += n
}

func copyStrided[T float64 | int64](to []T, from []float64, stride int) {
	for i := range to {
		to[i] = T(from[i*stride])
	}
}

// Len returns the number of elements written.
func (f *Filler) Len() int { return f.at }

// PadTo leaves zeros in the elements up to the n-th.
func (f *Filler) PadTo(n int) { f.at = n }
