package data_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/data"
)

// From a CSV file to batches of features and labels.
func Example() {
	ctx := context.Background()
	file, err := data.OpenCSV(ctx, "testdata/fruit.csv", data.CSVOptions{})
	if err != nil {
		log.Fatal(err)
	}
	train, _ := data.Split(file, 0.2, 1)
	encoder, err := data.FitEncoder(ctx, train, data.EncoderOptions{Target: "kind"})
	if err != nil {
		log.Fatal(err)
	}
	reader, err := data.NewReader(encoder.Apply(train), data.Config{BatchSize: 5, Seed: 1})
	if err != nil {
		log.Fatal(err)
	}
	for batch, err := range reader.Sweep(ctx, 0) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(batch.Arrays["features"].Shape(), batch.Arrays["label"].Shape())
		batch.Release()
	}
	fmt.Println(encoder.Classes().Tokens())
	// Output:
	// [5 5] [5]
	// [3 5] [3]
	// [apple pear]
}

func ExampleReader_Cycle() {
	ctx := context.Background()
	src := data.FromArrays(array.Map{"x": array.Vector[int64](0, 1, 2, 3, 4, 5)})
	reader, _ := data.NewReader(src, data.Config{BatchSize: 2, InOrder: true})

	var saved []byte
	for batch := range reader.Sweep(ctx, 0) {
		saved, _ = json.Marshal(batch.Position())
		break
	}

	var position data.Position
	if err := json.Unmarshal(saved, &position); err != nil {
		log.Fatal(err)
	}
	for batch, err := range reader.Cycle(ctx, position) {
		if err != nil {
			log.Fatal(err)
		}
		if batch.Position().Sweep() == 2 {
			break
		}
		fmt.Print(batch.IDs)
	}
	// Output: [2 3][4 5][0 1][2 3][4 5]
}

// squares is a source of 3 chunks of 100 rows.
type squares struct{}

func (squares) Index() (*data.Index, error) {
	chunk := data.ChunkInfo{Sequences: 100, Bytes: 800}
	return &data.Index{
		Streams:     []data.Stream{{Name: "square", DType: array.Int64}},
		Chunks:      []data.ChunkInfo{chunk, chunk, chunk},
		Fingerprint: "squares, version 1",
	}, nil
}

func (squares) Load(_ context.Context, chunk int) (data.Chunk, error) {
	values := make([]int64, 100)
	for i := range values {
		n := int64(100*chunk + i)
		values[i] = n * n
	}
	return data.Chunk{{Values: array.Vector(values...)}}, nil
}

func ExampleSource() {
	reader, _ := data.NewReader(squares{}, data.Config{BatchSize: 3, InOrder: true})
	position, _, _ := reader.PositionAt(99)
	for batch := range reader.Resume(context.Background(), position) {
		fmt.Println(batch.Arrays["square"])
		break
	}
	// Output: int64[3] [9801 10000 10201]
}
