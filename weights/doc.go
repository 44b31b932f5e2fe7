// Package weights reads and writes arrays in the formats that Python uses:
// safetensors for many named arrays, and .npy for one. It knows nothing of
// graphs or models; package train saves and loads those.
//
// A header is checked against the size of its file before any array is
// allocated, so a damaged or hostile file costs little and gives an error.
// Element types without arithmetic are widened where no value changes, and are
// otherwise refused. [ReadFileNarrow] keeps bfloat16, float16 and int8.
package weights
