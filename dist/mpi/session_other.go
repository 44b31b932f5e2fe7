//go:build !((linux || darwin) && (amd64 || arm64))

package mpi

import (
	"context"
	"errors"
	"fmt"
	"runtime"

	"github.com/reprise-ml/reprise/array"
)

// A session never starts on this system.
type session struct{ rank int }

var errUnsupported = fmt.Errorf("%w: jobs need 64-bit Linux or macOS, not %s/%s", errors.ErrUnsupported, runtime.GOOS, runtime.GOARCH)

func start(context.Context, job, World) (*session, error) { return nil, errUnsupported }
func (*session) allReduce(*array.Array) error             { return errUnsupported }
func (*session) broadcast([]byte, int) error              { return errUnsupported }
func (*session) end() error                               { return errUnsupported }
