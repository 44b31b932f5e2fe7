package train

import "strings"

// A relayedError is an error of another package, less that package's name.
type relayedError struct {
	error
	message string
}

func (e relayedError) Error() string { return e.message }
func (e relayedError) Unwrap() error { return e.error }

// relayed takes an error straight from one of the packages that this one calls,
// so that the user's message starts with "train: " and names no other.
func relayed(err error) error {
	if err == nil {
		return nil
	}
	switch pkg, message, _ := strings.Cut(err.Error(), ": "); pkg {
	case "data", "nn", "optim", "weights":
		return relayedError{err, message}
	}
	return err
}
