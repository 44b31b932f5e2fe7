package train

import (
	"context"
	"fmt"

	"github.com/pkg/errors"
)

// A cause is the kind of a fault, which keeps its identity from rank to rank.
// The gravest come first.
type cause byte

const (
	causeOther cause = iota
	causeTraced
	causeNotFinite
	causeDeadline
	causeCancel
	causeStop
)

var sentinels = [...]error{
	causeTraced: ErrNotFinite, causeNotFinite: ErrNotFinite,
	causeDeadline: context.DeadlineExceeded, causeCancel: context.Canceled, causeStop: ErrStop,
}

func causeOf(err error) cause {
	if remote := (*rankError)(nil); errors.As(err, &remote) {
		return remote.cause
	}
	if traced := (*tracedError)(nil); errors.As(err, &traced) {
		return causeTraced
	}
	for c := causeNotFinite; c <= causeStop; c++ {
		if errors.Is(err, sentinels[c]) {
			return c
		}
	}
	return causeOther
}

// A rankError is the fault of another rank.
type rankError struct {
	message string
	cause   cause
}

func (e *rankError) Error() string { return e.message }
func (e *rankError) Unwrap() error { return sentinels[e.cause] }

// gravest returns the gravest fault of any rank, and this rank's own among equals.
func (t *team) gravest(own error) error {
	var message []byte
	if own != nil {
		message = fmt.Appendf([]byte{byte(causeOf(own))}, "rank %d: %v", t.rank, own)
	}
	gravest := own
	for _, m := range t.gather(message) {
		if t.broken == nil && len(m) > 0 && (gravest == nil || cause(m[0]) < causeOf(gravest)) {
			gravest = &rankError{string(m[1:]), cause(m[0])}
		}
	}
	if gravest == nil {
		return errors.Wrap(t.broken, "the ranks lost touch")
	}
	return gravest
}
