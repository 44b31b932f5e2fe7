package mpi

import (
	"fmt"

	"github.com/reprise-ml/reprise/internal/sealed"
)

// Format implements fmt.Formatter.
func (w World) Format(f fmt.State, verb rune) { sealed.Format(f, verb, w) }
