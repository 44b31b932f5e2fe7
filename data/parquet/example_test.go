package parquet_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	library "github.com/parquet-go/parquet-go"

	"github.com/reprise-ml/reprise/data/parquet"
)

func Example() {
	dir, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "rows.parquet")
	type row struct {
		Name   string
		Score  float64
		Tokens []int32
	}
	_ = library.WriteFile(path, []row{{"a", 0.5, []int32{4, 5}}})

	file, err := parquet.Open(context.Background(), path, parquet.Options{Columns: []string{"Score", "tokens"}})
	if err != nil {
		fmt.Println(err)
		return
	}
	defer file.Close()
	index, _ := file.Index()
	fmt.Println(index.Streams)
	// Output: [Score: float64 tokens: int32 over time]
}
