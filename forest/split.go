package forest

import (
	"math"
	"slices"
)

// test is the rule by which a node sends a row to its left child. Its numbers
// go into the checksum that is saved with a Discretizer, so new ones come last.
type test uint8

const (
	leaf             test = iota
	pass                  // there is one child
	below                 // x < threshold
	xgboostBelow          // the same in float32
	xgboostCategory       // x is not in the set
	lightGBMAtMost        // x ≤ threshold
	lightGBMNonZero       // the same, with zero as a missing value
	lightGBMCategory      // x is in the set
	atMost                // x ≤ threshold, also near 0
	among                 // x is in the set of numbers
)

// split is a node at run time. In preorder its left or only child is the next node.
type split struct {
	threshold           float64
	feature, right, set int32
	test                test
	missingLeft         bool
}

const (
	// lightGBMZero is the magnitude up to which LightGBM reads a value as zero.
	lightGBMZero = float64(float32(1e-35))
	// xgboostCategories bounds XGBoost's categories: those that float32 can count.
	xgboostCategories = 1 << 24
)

func (f *Forest) goesLeft(s *split, x float64) bool {
	if math.IsNaN(x) {
		return s.missingLeft
	}
	switch s.test {
	case xgboostBelow:
		return float32(x) < float32(s.threshold)
	case lightGBMAtMost:
		if math.Abs(x) <= lightGBMZero {
			x = 0
		}
		return x <= s.threshold
	case lightGBMNonZero:
		if math.Abs(x) <= lightGBMZero {
			return s.missingLeft
		}
		return x <= s.threshold
	case xgboostCategory:
		category := float32(x)
		return category < 0 || category >= xgboostCategories || !f.inSet(s, int32(category))
	case lightGBMCategory:
		return x > -1 && x <= math.MaxInt32 && f.inSet(s, int32(x))
	case atMost:
		return x <= s.threshold
	case among:
		_, found := slices.BinarySearch(f.sets[s.set], x)
		return found
	default:
		return x < s.threshold
	}
}

func (f *Forest) inSet(s *split, category int32) bool {
	_, found := slices.BinarySearch(f.categories[s.set], category)
	return found
}

// child returns the node that a row visits after id, which is not a leaf.
func child[T float32 | float64](f *Forest, id int32, row []T) int32 {
	s := &f.splits[id]
	if s.test == pass || f.goesLeft(s, float64(row[s.feature])) {
		return id + 1
	}
	return s.right
}
