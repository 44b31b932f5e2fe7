// Package data reads training data of any size in shuffled batches, and
// resumes exactly where it left off.
//
// A sample is one time step. A sequence holds the samples of each named
// [Stream]; a table row or an image is a sequence of one. A chunk is the unit
// of I/O and holds whole sequences. A sweep is one pass over the data. A
// [Source] describes its chunks without loading them, and a [Reader] turns a
// source into batches.
//
// A Reader keeps these promises:
//
//   - Every sequence comes exactly once a sweep.
//   - The order depends only on the data, its chunks, the seed, the window and
//     the sweep; not on batch size, prefetch, threads, machine or release.
//   - Only the window and a few chunks ahead of it are in memory, and a sweep
//     loads each chunk at most once.
//   - Any number of workers sees the same global batches.
//   - A seek or a resume costs about one window, wherever it lands.
//
// A [Position], [Vocabulary], [Standardizer] or [Encoder] marshals to JSON with a
// format version. A release reads that of every earlier one, and refuses a newer
// version with an error that matches errors.ErrUnsupported.
//
// Functions that derive one Source from another, such as [Split] and [Gather],
// return no error. A fault sticks to the source that they return, and comes
// back from its Index method and so from [NewReader].
package data
