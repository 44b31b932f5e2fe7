package report_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"strings"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/data"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nn"
	"github.com/reprise-ml/reprise/optim"
	"github.com/reprise-ml/reprise/report"
	"github.com/reprise-ml/reprise/train"
)

func ExampleWrite() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "run")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)

	rows := data.FromArrays(array.Map{"x": array.Must(array.FromSlice([]float32{1, 2}, 2, 1))})
	reader, _ := data.NewReader(rows, data.Config{})
	model := nn.NewLinear(nn.NewRand(1), 1, 1)
	loss := func(in graph.Inputs) nn.Loss { return nn.MSE(model.Forward(in.Get("x")), in.Get("x")) }
	if _, err := train.Fit(ctx, model, loss, reader, train.Config{Optimizer: optim.SGD{}, Epochs: 3, Dir: dir, Output: io.Discard}); err != nil {
		fmt.Println(err)
	}

	var page strings.Builder
	err = report.Write(ctx, &page, dir)
	fmt.Println(strings.Contains(page.String(), "Training loss"), err)
	// Output: true <nil>
}
