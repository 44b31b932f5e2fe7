package autodiff

import (
	"fmt"

	"github.com/reprise-ml/reprise/internal/sealed"
)

// Format implements fmt.Formatter.
func (c Custom) Format(f fmt.State, verb rune) { sealed.Format(f, verb, c) }
