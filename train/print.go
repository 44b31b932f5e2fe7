package train

import (
	"fmt"

	"github.com/reprise-ml/reprise/internal/sealed"
)

// Format implements fmt.Formatter.
func (c Config) Format(f fmt.State, verb rune) { sealed.Format(f, verb, c) }

// Format implements fmt.Formatter.
func (o EvaluateOptions) Format(f fmt.State, verb rune) { sealed.Format(f, verb, o) }

// Format implements fmt.Formatter.
func (o PredictOptions) Format(f fmt.State, verb rune) { sealed.Format(f, verb, o) }

// Format implements fmt.Formatter.
func (p Progress) Format(f fmt.State, verb rune) { sealed.Format(f, verb, p) }

// Format implements fmt.Formatter.
func (r Result) Format(f fmt.State, verb rune) { sealed.Format(f, verb, r) }

// Format implements fmt.Formatter.
func (o SaveOptions) Format(f fmt.State, verb rune) { sealed.Format(f, verb, o) }
