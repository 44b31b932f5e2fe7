package graph

import (
	"fmt"

	"github.com/reprise-ml/reprise/internal/sealed"
)

// Format implements fmt.Formatter.
func (b Backward) Format(f fmt.State, verb rune) { sealed.Format(f, verb, b) }

// Format implements fmt.Formatter.
func (b Batch) Format(f fmt.State, verb rune) { sealed.Format(f, verb, b) }

// Format implements fmt.Formatter.
func (c Call) Format(f fmt.State, verb rune) { sealed.Format(f, verb, c) }

// Format implements fmt.Formatter.
func (t Tangent) Format(f fmt.State, verb rune) { sealed.Format(f, verb, t) }
