package schedule_test

import (
	"fmt"
	"log"

	"github.com/reprise-ml/reprise/schedule"
)

func Example() {
	// Two large values are made, each is reduced, and the results are added.
	g := schedule.Graph{
		Sizes: []int64{4096, 4096, 64, 64, 64},
		Ops: []schedule.Op{
			{Writes: []int{0}},
			{Writes: []int{1}},
			{Reads: []int{0}, Writes: []int{2}},
			{Reads: []int{1}, Writes: []int{3}},
			{Reads: []int{2, 3}, Writes: []int{4}},
		},
		Outputs: []int{4},
	}
	order, err := schedule.Order(g)
	if err != nil {
		log.Fatal(err)
	}
	buffers, err := schedule.Lifetimes(g, order)
	if err != nil {
		log.Fatal(err)
	}
	arena, err := schedule.Plan(buffers)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(order, arena.Size)
	// Output: [0 2 1 3 4] 4224
}
