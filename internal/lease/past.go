package lease

import "strings"

// Past tells how the first release stored a variable, if that was otherwise.
// In a model, all its names stand after one prefix.
type Past struct {
	// Name is the variable's own, and Origin that of the one that it has been split from.
	Name, Origin string
	// Trained says that the variable had an optimizer's slots.
	Trained bool
	// Dropped holds how the names start of values that no variable takes any more.
	Dropped []string
}

// Slot returns the past of an optimizer's slot for the variable.
func (p Past) Slot(slot string) Past {
	if p.Origin == "" {
		return Past{}
	}
	return Past{Name: p.Name + "." + slot, Origin: p.Origin + "." + slot}
}

// Beside returns the full name for one of p's, given the variable's full name.
func (p Past) Beside(full, name string) string { return strings.TrimSuffix(full, p.Name) + name }
