// Package past keeps the runs of the first release going. That release read some
// files in another way, such as a total row as data, and its positions and weights
// rest on that reading. So a source that is now read differently keeps a way back to it.
package past

import (
	"context"
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/internal/sealed"
)

const (
	variable = "REPRISE_DATA_RULES"
	// Advice names the remedy where a program depends on the past in a way that a reader cannot mend.
	Advice = "to read and encode data as the first release did, set the environment variable " + variable + "=1"
)

type key struct{}

// Rules reports whether to read by the rules of the first release.
func Rules(ctx context.Context) bool { return ctx.Value(key{}) != nil || os.Getenv(variable) == "1" }

// With returns a context for which [Rules] is true, and which outlives ctx.
func With(ctx context.Context) context.Context {
	return context.WithValue(context.WithoutCancel(ctx), key{}, true)
}

// Reading is a source of type S as the first release read it.
type Reading[S any] struct {
	// Open makes that source, once.
	Open func() (S, error)

	owner any
	kept  []*atomic.Bool // one for each file that it comes from
}

// New returns the past of owner, which open makes from the pasts of other sources or from a file.
func New[S any](owner any, open func() (S, error), from ...*Reading[S]) *Reading[S] {
	r := &Reading[S]{Open: sync.OnceValues(open), owner: owner}
	for _, other := range from {
		r.kept = append(r.kept, other.kept...)
	}
	if len(from) == 0 {
		r.kept = []*atomic.Bool{new(atomic.Bool)}
	}
	return r
}

// OfFile returns the past of a file or a folder, which open reads again under [Rules].
func OfFile[S any](ctx context.Context, owner any, path string, open func(ctx context.Context) (S, error)) *Reading[S] {
	return New(owner, func() (none S, _ error) {
		if info, err := os.Stat(path); err != nil || !info.IsDir() && !info.Mode().IsRegular() {
			return none, errors.Errorf("%s cannot be read a second time", path)
		}
		return open(With(ctx))
	})
}

// Of returns the past of a source that embeds it in a [sealed.Box], or nil. A user's
// type that embeds such a source has none, since it may change what it reads.
func Of[S any](src any) *Reading[S] {
	if holder, ok := src.(sealed.Holder[*Reading[S]]); ok {
		if r := sealed.Open(holder); r != nil && r.owner == src {
			return r
		}
	}
	return nil
}

// Keep records that a run goes on with this reading.
func (r *Reading[S]) Keep() {
	for _, kept := range r.kept {
		kept.Store(true)
	}
}

// Kept reports whether Keep was called for any source that shares a file with this one.
func (r *Reading[S]) Kept() bool { return slices.ContainsFunc(r.kept, (*atomic.Bool).Load) }
