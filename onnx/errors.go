package onnx

import (
	stderrors "errors"
	"strings"

	"github.com/reprise-ml/reprise/onnx/internal/proto"
)

var (
	// ErrFormat is the error for a file that is truncated, cyclic or otherwise not a valid model.
	ErrFormat = proto.ErrFormat
	// ErrLimit is the error for a model that is past one of the importer's limits.
	ErrLimit = proto.ErrLimit
)

// UnsupportedError refuses a valid model. It matches errors.ErrUnsupported.
type UnsupportedError struct {
	// Lacks lists, in sorted order, all that the model needs and the importer
	// does not have, as in "operator com.example.Swish" and "type complex64".
	Lacks []string
}

// Error lists what is lacking.
func (e *UnsupportedError) Error() string {
	return "the model needs what is not supported: " + strings.Join(e.Lacks, "; ")
}

// Unwrap returns errors.ErrUnsupported.
func (e *UnsupportedError) Unwrap() error { return stderrors.ErrUnsupported }
