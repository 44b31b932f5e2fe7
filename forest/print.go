package forest

import (
	"fmt"

	"github.com/reprise-ml/reprise/internal/sealed"
)

// Format implements fmt.Formatter.
func (n Node) Format(f fmt.State, verb rune) { sealed.Format(f, verb, n) }

// Format implements fmt.Formatter.
func (s Sparse) Format(f fmt.State, verb rune) { sealed.Format(f, verb, s) }
