package attr

// What the ONNX exporter reads of the attributes of ops that it has an operator for.

// Scoring is implemented by the attributes of attention.
type Scoring interface {
	// Scores returns the factor of the scores, and whether a query sees no later key.
	Scores() (scale float64, causal bool)
}

// Standardizing is implemented by the attributes of layer norms.
type Standardizing interface {
	// Standard returns what is added to the variance, and whether the mean is subtracted.
	Standard() (epsilon float64, centred bool)
}

// Lookup is implemented by the attributes of a lookup of strings.
type Lookup interface {
	// Table returns the strings in the order of their ids, and the id of all others.
	Table() (tokens []string, unknown int)
}

// Fourier is implemented by the attributes of Fourier transforms.
type Fourier interface {
	// IsInverse reports whether the exponent is positive. Neither direction divides by the length.
	IsInverse() bool
}
