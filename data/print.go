package data

import (
	"fmt"

	"github.com/reprise-ml/reprise/internal/sealed"
)

// Format implements fmt.Formatter.
func (o CSVOptions) Format(f fmt.State, verb rune) { sealed.Format(f, verb, o) }

// Format implements fmt.Formatter.
func (o CTFOptions) Format(f fmt.State, verb rune) { sealed.Format(f, verb, o) }

// Format implements fmt.Formatter.
func (c CTFStream) Format(f fmt.State, verb rune) { sealed.Format(f, verb, c) }

// Format implements fmt.Formatter.
func (c ChunkInfo) Format(f fmt.State, verb rune) { sealed.Format(f, verb, c) }

// Format implements fmt.Formatter.
func (c Column) Format(f fmt.State, verb rune) { sealed.Format(f, verb, c) }

// Format implements fmt.Formatter.
func (c Config) Format(f fmt.State, verb rune) { sealed.Format(f, verb, c) }

// Format implements fmt.Formatter.
func (o EncoderOptions) Format(f fmt.State, verb rune) { sealed.Format(f, verb, o) }

// Format implements fmt.Formatter.
func (o FileOptions) Format(f fmt.State, verb rune) { sealed.Format(f, verb, o) }

// Format implements fmt.Formatter.
func (x Index) Format(f fmt.State, verb rune) { sealed.Format(f, verb, x) }

// Format implements fmt.Formatter.
func (o JSONLOptions) Format(f fmt.State, verb rune) { sealed.Format(f, verb, o) }

// Format implements fmt.Formatter.
func (l Limits) Format(f fmt.State, verb rune) { sealed.Format(f, verb, l) }

// Format implements fmt.Formatter.
func (m Missing) Format(f fmt.State, verb rune) { sealed.Format(f, verb, m) }

// Format implements fmt.Formatter.
func (z Standardizer) Format(f fmt.State, verb rune) { sealed.Format(f, verb, z) }

// Format implements fmt.Formatter.
func (o TextOptions) Format(f fmt.State, verb rune) { sealed.Format(f, verb, o) }

// Format implements fmt.Formatter.
func (t Transform) Format(f fmt.State, verb rune) { sealed.Format(f, verb, t) }

// Format implements fmt.Formatter.
func (o VocabularyOptions) Format(f fmt.State, verb rune) { sealed.Format(f, verb, o) }

// Format implements fmt.Formatter.
func (w Window) Format(f fmt.State, verb rune) { sealed.Format(f, verb, w) }

// Format implements fmt.Formatter.
func (o NPZOptions) Format(f fmt.State, verb rune) { sealed.Format(f, verb, o) }
