package nn

import (
	"fmt"

	"github.com/reprise-ml/reprise/internal/sealed"
)

// Format implements fmt.Formatter.
func (p AdaptiveAvgPool) Format(f fmt.State, verb rune) { sealed.Format(f, verb, p) }

// Format implements fmt.Formatter.
func (o AttendOptions) Format(f fmt.State, verb rune) { sealed.Format(f, verb, o) }

// Format implements fmt.Formatter.
func (o AttentionOptions) Format(f fmt.State, verb rune) { sealed.Format(f, verb, o) }

// Format implements fmt.Formatter.
func (p AvgPool) Format(f fmt.State, verb rune) { sealed.Format(f, verb, p) }

// Format implements fmt.Formatter.
func (w CellWeights) Format(f fmt.State, verb rune) { sealed.Format(f, verb, w) }

// Format implements fmt.Formatter.
func (o CrossEntropyOptions) Format(f fmt.State, verb rune) { sealed.Format(f, verb, o) }

// Format implements fmt.Formatter.
func (d Dropout) Format(f fmt.State, verb rune) { sealed.Format(f, verb, d) }

// Format implements fmt.Formatter.
func (l Loss) Format(f fmt.State, verb rune) { sealed.Format(f, verb, l) }

// Format implements fmt.Formatter.
func (p MaxPool) Format(f fmt.State, verb rune) { sealed.Format(f, verb, p) }

// Format implements fmt.Formatter.
func (m Metric) Format(f fmt.State, verb rune) { sealed.Format(f, verb, m) }

// Format implements fmt.Formatter.
func (o QuantizeOptions) Format(f fmt.State, verb rune) { sealed.Format(f, verb, o) }

// Format implements fmt.Formatter.
func (o RecurrentOptions) Format(f fmt.State, verb rune) { sealed.Format(f, verb, o) }

// Format implements fmt.Formatter.
func (r RecurrentState) Format(f fmt.State, verb rune) { sealed.Format(f, verb, r) }

// Format implements fmt.Formatter.
func (r Rotary) Format(f fmt.State, verb rune) { sealed.Format(f, verb, r) }

// Format implements fmt.Formatter.
func (o RunOptions) Format(f fmt.State, verb rune) { sealed.Format(f, verb, o) }

// Format implements fmt.Formatter.
func (o TransformerOptions) Format(f fmt.State, verb rune) { sealed.Format(f, verb, o) }

// Format implements fmt.Formatter.
func (v Var) Format(f fmt.State, verb rune) { sealed.Format(f, verb, v) }
