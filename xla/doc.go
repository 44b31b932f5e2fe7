// Package xla runs programs on a GPU, through XLA, the compiler under JAX. It needs no cgo.
//
//	device, err := xla.Open("cuda", xla.Options{})
//	program, err := reprise.Compile(outputs, reprise.Options{Device: device})
//
// The same option goes to a reprise.Func and to train.Fit, and nothing else changes. Variables stay on
// the device and come back when they are read, so a checkpoint from either side resumes on the other.
//
// It has not yet run on a GPU. Its numbers are tested under XLA's client for CPUs,
// and its calls against the real CUDA plugin over a stand-in for the driver.
//
// [Open] needs 64-bit Linux, NVIDIA's driver, and the PJRT plugin and libraries that
//
//	pip install "jax[cuda13]"
//
// brings. It runs no Python. A binary that imports this package is linked to the C
// library, unless it is built with the tag static; then it can open only "cpu".
//
// [Export] writes a graph as StableHLO text, and needs none of that.
package xla
