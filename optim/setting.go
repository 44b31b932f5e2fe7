package optim

import (
	"math"
)

// setting is a hyperparameter that must lie in [0, limit).
type setting struct {
	name         string
	value, limit float64
}

func nonNegative(name string, value float64) setting { return setting{name, value, math.Inf(1)} }

func fraction(name string, value float64) setting { return setting{name, value, 1} }

func check(owner string, settings ...setting) error {
	for _, s := range settings {
		if !(s.value >= 0 && s.value < s.limit) {
			return here.Errorf("%s.%s is %v: want a value in [0, %v)", owner, s.name, s.value, s.limit)
		}
	}
	return nil
}
