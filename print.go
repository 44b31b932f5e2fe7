package reprise

import (
	"fmt"

	"github.com/reprise-ml/reprise/internal/sealed"
)

// Format implements fmt.Formatter.
func (b Body) Format(f fmt.State, verb rune) { sealed.Format(f, verb, b) }

// Format implements fmt.Formatter.
func (o FuncOptions) Format(f fmt.State, verb rune) { sealed.Format(f, verb, o) }

// Format implements fmt.Formatter.
func (o OpTime) Format(f fmt.State, verb rune) { sealed.Format(f, verb, o) }

// Format implements fmt.Formatter.
func (o Options) Format(f fmt.State, verb rune) { sealed.Format(f, verb, o) }
