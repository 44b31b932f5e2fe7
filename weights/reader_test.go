package weights_test

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/weights"
)

func TestReaderReadsPartsOfArrays(t *testing.T) {
	path, wide := filepath.Join(t.TempDir(), "a.safetensors"), array.Vector[float32](1, 2, 3, 4)
	if err := weights.WriteFile(path, weights.File{Arrays: array.Map{"wide": wide, "narrow": wide.As(array.BFloat16)}}); err != nil {
		t.Fatal(err)
	}
	r, err := weights.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	if dtype, shape := r.Type("narrow"); dtype != array.BFloat16 || !shape.Equal(wide.Shape()) || !slices.Equal(r.Names(), []string{"narrow", "wide"}) {
		t.Errorf("the names are %q, and narrow is %v%v", r.Names(), dtype, shape)
	}
	for _, name := range r.Names() {
		part := array.Zeros(array.Float32, 2)
		if err := r.ReadAt(part, name, 1); err != nil || !part.Equal(array.Vector[float32](2, 3)) {
			t.Errorf("the middle of %s is %v, with the error %v", name, part, err)
		}
		if r.ReadAt(part, name, 3) == nil || r.ReadAt(part, name, -1) == nil || r.ReadAt(part, "absent", 0) == nil {
			t.Errorf("a part outside %s is read", name)
		}
	}
}
