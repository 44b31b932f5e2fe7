package onnx

import (
	"fmt"

	"github.com/reprise-ml/reprise/internal/sealed"
)

// Format implements fmt.Formatter.
func (i Importer) Format(f fmt.State, verb rune) { sealed.Format(f, verb, i) }

// Format implements fmt.Formatter.
func (o Options) Format(f fmt.State, verb rune) { sealed.Format(f, verb, o) }

// Format implements fmt.Formatter.
func (o ExportOptions) Format(f fmt.State, verb rune) { sealed.Format(f, verb, o) }
