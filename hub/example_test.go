package hub_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"path/filepath"

	"github.com/reprise-ml/reprise/hub"
)

func Example() {
	ctx := context.Background()
	// A name such as "openai-community/gpt2" serves in place of the folder.
	repo, err := hub.Open(ctx, "../tokenizer/testdata/plates", hub.Options{})
	if err != nil {
		log.Fatal(err)
	}
	for _, name := range []string{"tokenizer.json", "vocab.txt"} {
		path, err := repo.File(ctx, name)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			log.Fatal(err)
		}
		fmt.Println(filepath.Base(path))
	}
	// Output: vocab.txt
}
