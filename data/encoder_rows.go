package data

import (
	"maps"
	"slices"
	"strings"

	"github.com/reprise-ml/reprise/array"
)

// Encode returns the features [len(rows), Width] of rows given as text by column
// name, as when serving a model. Numbers have a decimal point, and missing
// values their default spellings.
func (e *Encoder) Encode(rows ...map[string]string) (*array.Array, error) {
	streams, fillers := make([]Stream, len(e.state.Features)), make([]filler, len(e.state.Features))
	columns := make(Chunk, len(streams))
	for i, f := range e.state.Features {
		if streams[i] = (Stream{Name: f.Column, DType: array.Float64}); f.Numbers == nil {
			streams[i].DType = array.String
		}
		fillers[i] = newFiller(streams[i], len(rows), &Missing{})
		columns[i].Values = fillers[i].array
	}
	if err := e.fits(streams); err != nil {
		return nil, here.Wrapf(err, "Encode")
	}
	for n, row := range rows {
		for i, s := range streams {
			v, err := e.state.Features[i].cellOf(row)
			if err != nil {
				return nil, here.Wrapf(err, "row %d, column %q", n, s.Name)
			}
			fillers[i].add(&v)
		}
	}
	out, err := e.features(columns)
	return out, here.Wrap(err)
}

func (f feature) cellOf(row map[string]string) (v value, err error) {
	cell, ok := row[f.Column]
	if !ok {
		names := slices.Sorted(maps.Keys(row))
		i, err := findName(names, f.Column)
		if err != nil {
			return v, err
		}
		cell = row[names[i]]
	}
	text, numeric := []byte(strings.TrimSpace(cell)), f.Numbers != nil || f.Coded
	switch {
	case new(Missing).spells(text, numeric):
	case !numeric:
		v.kind, v.text = textValue, text
	case cell == "true" || cell == "false": // a column of bools was fitted as 0 and 1
		v = boolOf(cell == "true")
	case !v.parseWhole(text, '.', array.Float64):
		return v, notANumber(text, '.')
	case f.Coded:
		v.kind, v.text = textValue, []byte(numberToken(string(text)))
	}
	return v, nil
}
