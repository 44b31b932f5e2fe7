package outline

import (
	"fmt"

	"github.com/reprise-ml/reprise/internal/sealed"
)

// Format implements fmt.Formatter.
func (b Body) Format(f fmt.State, verb rune) { sealed.Format(f, verb, b) }

// Format implements fmt.Formatter.
func (o LoopOptions) Format(f fmt.State, verb rune) { sealed.Format(f, verb, o) }

// Format implements fmt.Formatter.
func (o Op) Format(f fmt.State, verb rune) { sealed.Format(f, verb, o) }

// Format implements fmt.Formatter.
func (o Options) Format(f fmt.State, verb rune) { sealed.Format(f, verb, o) }

// Format implements fmt.Formatter.
func (p Program) Format(f fmt.State, verb rune) { sealed.Format(f, verb, p) }

// Format implements fmt.Formatter.
func (s Step) Format(f fmt.State, verb rune) { sealed.Format(f, verb, s) }
