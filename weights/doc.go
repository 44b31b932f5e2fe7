// Package weights reads and writes arrays in the formats that Python uses:
// safetensors for many named arrays, and .npy for one. It knows nothing of
// graphs or models; package train saves and loads those.
//
// A header is checked against the size of its file before any array is
// allocated, so a damaged or hostile file costs little and gives an error.
// Element types that an array cannot hold are widened where no value changes,
// as float16 and bfloat16 are to float32, and are otherwise refused.
package weights
