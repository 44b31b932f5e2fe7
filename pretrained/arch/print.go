package arch

import (
	"fmt"

	"github.com/reprise-ml/reprise/internal/sealed"
)

// Format implements fmt.Formatter.
func (a Attention) Format(f fmt.State, verb rune) { sealed.Format(f, verb, a) }

// Format implements fmt.Formatter.
func (d Design) Format(f fmt.State, verb rune) { sealed.Format(f, verb, d) }

// Format implements fmt.Formatter.
func (in Input) Format(f fmt.State, verb rune) { sealed.Format(f, verb, in) }

// Format implements fmt.Formatter.
func (l LoRA) Format(f fmt.State, verb rune) { sealed.Format(f, verb, l) }

// Format implements fmt.Formatter.
func (o Options) Format(f fmt.State, verb rune) { sealed.Format(f, verb, o) }

// Format implements fmt.Formatter. For a table of the weights, print nn.Variables.
func (n Network) Format(f fmt.State, _ rune) { fmt.Fprintf(f, "%s for %v", n.Class, n.Task) }
