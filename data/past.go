package data

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/data/internal/past"
	"github.com/reprise-ml/reprise/internal/sealed"
)

// Package past says why sources have a past. This file hands it from a file to the
// sources that are made of it, and so to a reader.

type withPast = sealed.Box[*past.Reading[Source]]

func pastOf(src Source) *past.Reading[Source] { return past.Of[Source](src) }

// inherit gives out, a new source, the past that again makes from those of its inputs, if one has any.
func inherit(out Source, inputs []Source, again func(inputs ...Source) (Source, error)) Source {
	var pasts []*past.Reading[Source]
	for _, src := range inputs {
		if p := pastOf(src); p != nil {
			pasts = append(pasts, p)
		}
	}
	if len(pasts) > 0 {
		inputs := slices.Clone(inputs)
		out.(*derived).withPast = sealed.New(past.New(out, func() (_ Source, err error) {
			for i, src := range inputs {
				if p := pastOf(src); p != nil {
					if inputs[i], err = p.Open(); err != nil {
						return nil, err
					}
				}
			}
			return again(inputs...)
		}, pasts...))
	}
	return out
}

// step returns what a function that cannot fail makes of src, with its past.
func step(src Source, apply func(Source) Source) Source {
	return join([]Source{src}, func(in []Source) Source { return apply(in[0]) })
}

// readingStep is step for a function that reads src.
func readingStep(ctx context.Context, src Source, apply func(context.Context, Source) (Source, error)) (Source, error) {
	out, err := apply(ctx, src)
	if err != nil {
		return nil, err
	}
	return inherit(out, []Source{src}, func(in ...Source) (Source, error) { return apply(past.With(ctx), in[0]) }), nil
}

// join is step for a function of several sources.
func join(sources []Source, apply func([]Source) Source) Source {
	return inherit(apply(sources), sources, func(in ...Source) (Source, error) { return apply(in), nil })
}

// A fitCheck fails if the first release would have fitted another value. It is nil
// for a value that was loaded, or that cannot differ.
type fitCheck func() error

var errRefitted = errors.New("the first release fitted this program's encoder, vocabulary or standardizer differently")

// checkFit returns the check of a value that fit made of src.
func checkFit[T json.Marshaler](ctx context.Context, value T, src Source, fit func(context.Context, Source) (T, error)) fitCheck {
	p := pastOf(src)
	if p == nil {
		return nil
	}
	return func() error {
		then, err := p.Open()
		if err != nil {
			return err
		}
		former, err := fit(past.With(ctx), then)
		if err != nil {
			return err
		}
		a, _ := value.MarshalJSON() // fitted values are finite
		if b, _ := former.MarshalJSON(); !bytes.Equal(a, b) {
			return errRefitted
		}
		return nil
	}
}

// step applies a fitted value. The program holds that value, and has perhaps sized a model by
// it, so the past cannot use another: if the check fails, a position of the first release is refused.
func (check fitCheck) step(src Source, apply func(Source) Source) Source {
	out, p := step(src, apply), pastOf(src)
	if _, err := out.Index(); err != nil && p != nil && check == nil {
		// The value may have been saved when a column was still text, or had another name.
		if then, err := p.Open(); err == nil {
			if applied := apply(then); applied.(*derived).err == nil {
				return applied
			}
		}
	}
	if check == nil {
		return out
	}
	var from []*past.Reading[Source]
	if p = pastOf(out); p != nil {
		from = append(from, p)
	}
	out.(*derived).withPast = sealed.New(past.New(out, func() (Source, error) {
		if err := check(); err != nil {
			return nil, err
		}
		if p == nil {
			return apply(src), nil
		}
		return p.Open()
	}, from...))
	return out
}

// blamePresent adds the remedy to a source's fault, if its past has none.
func blamePresent(src Source, fault error) error {
	if p := pastOf(src); p != nil {
		if then, err := p.Open(); err == nil {
			if _, err := then.Index(); err == nil {
				return fmt.Errorf("%w; %s", fault, past.Advice)
			}
		}
	}
	return fault
}

// readerFor returns the reader that goes on from p: r, or one of its source's past. Once a
// position of the first release has been taken, whole sweeps of the same files come from
// the past too, so that a run keeps its order and the rows that it holds out.
func (r *Reader) readerFor(p Position) (*Reader, error) {
	reading := pastOf(r.src)
	if reading == nil || p.state.Revised || p.state.atStart() && !reading.Kept() {
		return r, nil
	}
	whole, err := r.former()
	if err != nil {
		return nil, errors.Wrapf(ErrPosition, "%v; %s", err, past.Advice)
	}
	former := whole.share(r.rank, r.workers)
	if _, err := former.cutterAt(p); err != nil {
		return nil, err
	}
	reading.Keep()
	return former, nil
}

func (r *Reader) openFormer() (*Reader, error) {
	src, err := pastOf(r.src).Open()
	if err != nil {
		return nil, err
	}
	return newReader(src, r.cfg)
}
