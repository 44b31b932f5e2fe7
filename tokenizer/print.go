package tokenizer

import (
	"fmt"

	"github.com/reprise-ml/reprise/internal/sealed"
)

// Format implements fmt.Formatter.
func (o ChatOptions) Format(f fmt.State, verb rune) { sealed.Format(f, verb, o) }

// Format implements fmt.Formatter.
func (o DecodeOptions) Format(f fmt.State, verb rune) { sealed.Format(f, verb, o) }

// Format implements fmt.Formatter.
func (o EncodeOptions) Format(f fmt.State, verb rune) { sealed.Format(f, verb, o) }

// Format implements fmt.Formatter.
func (e Encoding) Format(f fmt.State, verb rune) { sealed.Format(f, verb, e) }

// Format implements fmt.Formatter.
func (m Message) Format(f fmt.State, verb rune) { sealed.Format(f, verb, m) }
