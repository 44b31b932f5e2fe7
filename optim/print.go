package optim

import (
	"fmt"

	"github.com/reprise-ml/reprise/internal/sealed"
)

// Format implements fmt.Formatter.
func (a Adagrad) Format(f fmt.State, verb rune) { sealed.Format(f, verb, a) }

// Format implements fmt.Formatter.
func (a Adam) Format(f fmt.State, verb rune) { sealed.Format(f, verb, a) }

// Format implements fmt.Formatter.
func (a AdamW) Format(f fmt.State, verb rune) { sealed.Format(f, verb, a) }

// Format implements fmt.Formatter.
func (g Group) Format(f fmt.State, verb rune) { sealed.Format(f, verb, g) }

// Format implements fmt.Formatter.
func (o Options) Format(f fmt.State, verb rune) { sealed.Format(f, verb, o) }

// Format implements fmt.Formatter.
func (r RMSProp) Format(f fmt.State, verb rune) { sealed.Format(f, verb, r) }

// Format implements fmt.Formatter.
func (s SGD) Format(f fmt.State, verb rune) { sealed.Format(f, verb, s) }

// Format implements fmt.Formatter.
func (s Spec) Format(f fmt.State, verb rune) { sealed.Format(f, verb, s) }

// Format implements fmt.Formatter.
func (s Step) Format(f fmt.State, verb rune) { sealed.Format(f, verb, s) }
