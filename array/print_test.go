package array_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/reprise-ml/reprise/array"
)

func counting(shape ...int) *array.Array {
	a := array.Zeros(array.Int32, shape...)
	for i := range a.Size() {
		a.SetFloat(i, float64(i))
	}
	return a
}

func ExampleArray_Format() {
	fmt.Println(counting(2, 2, 3))
	fmt.Println(counting(100, 100))
	fmt.Println(counting(1000))
	// Output:
	// int32[2 2 3]
	// [[[ 0  1  2]
	//   [ 3  4  5]]
	//
	//  [[ 6  7  8]
	//   [ 9 10 11]]]
	// int32[100 100]
	// [[   0    1    2 ...   97   98   99]
	//  [ 100  101  102 ...  197  198  199]
	//  [ 200  201  202 ...  297  298  299]
	//  ...
	//  [9700 9701 9702 ... 9797 9798 9799]
	//  [9800 9801 9802 ... 9897 9898 9899]
	//  [9900 9901 9902 ... 9997 9998 9999]]
	// int32[1000] [0 1 2 ... 997 998 999]
}

func TestManyShortAxesPrintInBoundedSpace(t *testing.T) {
	if text := fmt.Sprint(counting(slices.Repeat([]int{2}, 18)...)); len(text) > 20_000 || strings.Count(text, "[") != strings.Count(text, "]") {
		t.Errorf("the text has %d bytes:\n%.500s", len(text), text)
	}
}
