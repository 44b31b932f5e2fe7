package weights_test

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/weights"
)

func ExampleWriteFile() {
	dir, _ := os.MkdirTemp("", "weights")
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "model.safetensors")

	err := weights.WriteFile(path, weights.File{
		Arrays:   array.Map{"bias": array.Vector[float32](1, 2)},
		Metadata: map[string]string{"classes": "cat dog"},
	})
	if err != nil {
		fmt.Println(err)
	}
	f, err := weights.ReadFile(path)
	fmt.Println(f.Arrays["bias"], f.Metadata["classes"], err)
	// Output: float32[2] [1 2] cat dog <nil>
}
