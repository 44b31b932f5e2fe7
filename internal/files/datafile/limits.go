package datafile

// The defaults of data.Limits, which the readers in other packages share.
const (
	DefaultLineBytes    = 16 << 20
	DefaultDimension    = 1 << 26
	DefaultStreams      = 1 << 17
	DefaultDecodedBytes = 1 << 30
	DefaultSpoolBytes   = 256 << 30
)

// MaxDecodedBytes is the most that a chunk may take, whatever the limits say.
const MaxDecodedBytes = 1 << 32
