package mpi_test

import (
	"context"
	"fmt"
	"log"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/dist/mpi"
)

// A program that holds a connection of its own can train any number of times,
// and can sum over the ranks itself. Without a launcher it is alone.
func ExampleWorld_Join() {
	world, err := mpi.World{}.Join(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	ranks := array.Scalar(1.0)
	if err := world.AllReduce(ranks); err != nil {
		log.Fatal(err)
	}
	fmt.Println("rank", world.Rank(), "of", ranks.Float(0))
	if err := world.Close(); err != nil {
		log.Fatal(err)
	}
	// Output: rank 0 of 1
}
