package main

import (
	"context"
	"encoding/json"
	"io"
	"math"
	"math/bits"
	"net/http"
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/data"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nn"
	"github.com/reprise-ml/reprise/nodes"
)

// The limits on a request.
const maxRows, maxBytes = 1024, 1 << 20

// predictor serves all requests at once: a Func and its programs are safe to share.
type predictor struct {
	encoder *data.Encoder
	forward *reprise.Func
}

func newPredictor(model nn.Layer, encoder *data.Encoder, options reprise.Options) *predictor {
	forward := func(in graph.Inputs) []*graph.Node {
		outputs := model.Forward(in.Get("features"))
		if encoder.Classes() != nil {
			outputs = nodes.Softmax(outputs, 1)
		}
		return []*graph.Node{outputs}
	}
	return &predictor{encoder, reprise.NewFunc(forward, reprise.FuncOptions{Mode: graph.Evaluation, Compile: options})}
}

// prediction is a class and its probability, or else a value.
type prediction struct {
	Class       *string  `json:"class,omitempty"`
	Probability float64  `json:"probability,omitempty"`
	Value       *float64 `json:"value,omitempty"`
}

func (p *predictor) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	features, err := p.readRows(http.MaxBytesReader(w, r.Body, maxBytes))
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	answers, err := p.run(r.Context(), features)
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	predictions, err := p.describe(answers)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(predictions) // it fails only if the client has gone
}

// cell is a JSON value as a CSV file would spell it. Null is a missing value.
type cell string

func (c *cell) UnmarshalJSON(text []byte) error {
	switch text[0] {
	case '"', 'n':
		return json.Unmarshal(text, (*string)(c))
	case '[', '{':
		return errors.New("a cell must be a string, a number, a bool or null")
	}
	*c = cell(text)
	return nil
}

func (p *predictor) readRows(body io.Reader) (*array.Array, error) {
	text, err := io.ReadAll(body)
	if err != nil {
		return nil, errors.Wrapf(err, "reading up to %d bytes", maxBytes)
	}
	var cells []map[string]cell
	if err := json.Unmarshal(text, &cells); err != nil {
		return nil, errors.Wrapf(err, "want a JSON list of objects with the keys %q", p.encoder.Features())
	}
	if len(cells) == 0 || len(cells) > maxRows {
		return nil, errors.Errorf("%d rows: want 1 to %d", len(cells), maxRows)
	}
	rows := make([]map[string]string, len(cells))
	for i := range rows {
		rows[i] = map[string]string{}
		for column, value := range cells[i] {
			rows[i][column] = string(value)
		}
	}
	return p.encoder.Encode(rows...)
}

// run pads the batch to a power of two, so that a few programs serve every size.
func (p *predictor) run(ctx context.Context, features *array.Array) (*array.Array, error) {
	rows, width := features.Shape()[0], features.Shape()[1]
	padded := array.Zeros(array.Float32, 1<<bits.Len(uint(rows-1)), width)
	copy(padded.Bytes(), features.Bytes())
	out, err := p.forward.Run(ctx, array.Map{"features": padded})
	if err != nil {
		return nil, err
	}
	answers, err := out[0].Rows(0, rows)
	if quantity := p.encoder.Quantity(); err == nil && quantity != nil {
		return quantity.Restore(answers)
	}
	return answers, err
}

func (p *predictor) describe(answers *array.Array) ([]prediction, error) {
	var predictions []prediction
	for row := range slices.Chunk(answers.Float64s(), p.encoder.Outputs()) {
		best := slices.Max(row)
		if math.IsNaN(best) || math.IsInf(best, 0) {
			return nil, errors.Errorf("row %d has no finite prediction: its numbers are too large", len(predictions))
		}
		if classes := p.encoder.Classes(); classes != nil {
			predictions = append(predictions, prediction{Class: new(classes.Token(int64(slices.Index(row, best)))), Probability: best})
		} else {
			predictions = append(predictions, prediction{Value: &best})
		}
	}
	return predictions, nil
}
