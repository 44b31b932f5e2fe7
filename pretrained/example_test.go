package pretrained_test

import (
	"context"
	"fmt"
	"log"

	"github.com/reprise-ml/reprise/pretrained"
)

// The folders here hold tiny random models. A name on the hub works alike.
func Example() {
	ctx := context.Background()
	model, err := pretrained.Load(ctx, "testdata/bert", pretrained.Options{})
	if err != nil {
		log.Fatal(err)
	}
	vectors, err := model.Embed(ctx, []string{"a thin plate", "rings of light"}, pretrained.EmbedOptions{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(len(vectors), "vectors of", len(vectors[0]))
	// Output: 2 vectors of 8
}

func ExampleModel_Generate() {
	ctx := context.Background()
	model, err := pretrained.Load(ctx, "testdata/llama", pretrained.Options{})
	if err != nil {
		log.Fatal(err)
	}
	for token, err := range model.Generate(ctx, []string{"the"}, pretrained.GenerateOptions{Tokens: 4}) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Print(token.Text)
	}
	// Output: u n i d
}
