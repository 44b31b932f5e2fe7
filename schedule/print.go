package schedule

import (
	"fmt"

	"github.com/reprise-ml/reprise/internal/sealed"
)

// Format implements fmt.Formatter.
func (a Arena) Format(f fmt.State, verb rune) { sealed.Format(f, verb, a) }

// Format implements fmt.Formatter.
func (g Graph) Format(f fmt.State, verb rune) { sealed.Format(f, verb, g) }

// Format implements fmt.Formatter.
func (o Op) Format(f fmt.State, verb rune) { sealed.Format(f, verb, o) }

// Format implements fmt.Formatter.
func (u Usage) Format(f fmt.State, verb rune) { sealed.Format(f, verb, u) }
