package data

import (
	"maps"
	"slices"
	"strings"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/data/internal/cells"
	"github.com/reprise-ml/reprise/data/internal/match"
)

// Encode returns the features [len(rows), Width] of rows given as text by column
// name, as when serving a model. Numbers have a decimal point, dates the fitted
// layout or that of ISO 8601, and missing values their default spellings.
func (e *Encoder) Encode(rows ...map[string]string) (*array.Array, error) {
	streams, fillers := make([]Stream, len(e.state.Features)), make([]cells.Filler, len(e.state.Features))
	columns := make(Chunk, len(streams))
	for i, f := range e.state.Features {
		if streams[i] = (Stream{Name: f.Column, DType: array.Float64}); f.Numbers == nil {
			streams[i].DType = array.String
		}
		fillers[i] = cells.NewFiller(streams[i].DType, len(rows), nil, &cells.Missing{})
		columns[i].Values = fillers[i].Array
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
			fillers[i].Add(&v)
		}
	}
	out, err := e.features(streams, columns)
	return out, here.Wrap(err)
}

func (f feature) cellOf(row map[string]string) (v cells.Value, err error) {
	cell, ok := row[f.Column]
	if !ok {
		names := slices.Sorted(maps.Keys(row))
		i, err := match.One(names, f.Column)
		if err != nil {
			return v, err
		}
		cell = row[names[i]]
	}
	text, numeric := []byte(strings.TrimSpace(cell)), f.Numbers != nil || f.Coded
	switch {
	case new(cells.Missing).Spells(text, numeric), numeric && cells.IsFormulaError(text):
	case !numeric:
		v.Kind, v.Text = cells.Text, text
	case cell == "true" || cell == "false": // a column of bools was fitted as 0 and 1
		v = cells.OfBool(cell == "true")
	case !v.ParseWhole(text, '.', array.Float64) && !parseAmount(&v, text):
		return v, cells.NotANumber(text, '.')
	case f.Coded:
		v.Kind, v.Text = cells.Text, []byte(numberToken(string(text)))
	}
	return v, nil
}

// parseAmount reads money or a percentage. A bare 1,200 stays refused, since its comma may be a decimal mark.
func parseAmount(v *cells.Value, text []byte) bool {
	unit, ok := cells.Notation{Mark: '.', Grouped: true}.ParseAmount(v, text, array.Float64)
	return ok && unit != nil
}
