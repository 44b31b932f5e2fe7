package weights

import (
	"fmt"

	"github.com/reprise-ml/reprise/internal/sealed"
)

// Format implements fmt.Formatter.
func (f File) Format(state fmt.State, verb rune) { sealed.Format(state, verb, f) }
