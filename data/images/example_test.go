package images_test

import (
	"bytes"
	"context"
	"fmt"
	"image"
	"image/png"
	"os"
	"path/filepath"

	"github.com/reprise-ml/reprise/data"
	"github.com/reprise-ml/reprise/data/images"
)

func Example() {
	dir, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(dir)
	for class, size := range map[string]int{"day": 64, "night": 30} {
		var picture bytes.Buffer
		_ = png.Encode(&picture, image.NewGray(image.Rect(0, 0, size, size)))
		_ = os.Mkdir(filepath.Join(dir, class), 0o777)
		_ = os.WriteFile(filepath.Join(dir, class, "1.png"), picture.Bytes(), 0o666)
	}

	ctx := context.Background()
	folder, err := images.Open(ctx, dir, images.Options{Height: 32, Width: 32})
	if err != nil {
		fmt.Println(err)
		return
	}
	reader, _ := data.NewReader(folder, data.Config{})
	for batch := range reader.Sweep(ctx, 0) {
		fmt.Println(batch.Arrays["image"].Shape(), folder.Classes().Tokens())
	}
	// Output: [2 3 32 32] [day night]
}
