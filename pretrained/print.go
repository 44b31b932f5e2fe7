package pretrained

import (
	"fmt"

	"github.com/reprise-ml/reprise/internal/sealed"
)

// Format implements fmt.Formatter.
func (o EmbedOptions) Format(f fmt.State, verb rune) { sealed.Format(f, verb, o) }

// Format implements fmt.Formatter.
func (o FinetuneOptions) Format(f fmt.State, verb rune) { sealed.Format(f, verb, o) }

// Format implements fmt.Formatter.
func (o GenerateOptions) Format(f fmt.State, verb rune) { sealed.Format(f, verb, o) }

// Format implements fmt.Formatter.
func (o Options) Format(f fmt.State, verb rune) { sealed.Format(f, verb, o) }

// Format implements fmt.Formatter.
func (p Prediction) Format(f fmt.State, verb rune) { sealed.Format(f, verb, p) }

// Format implements fmt.Formatter.
func (t Token) Format(f fmt.State, verb rune) { sealed.Format(f, verb, t) }

// Format implements fmt.Formatter.
func (p TokenPrediction) Format(f fmt.State, verb rune) { sealed.Format(f, verb, p) }
