package picture_test

import (
	"image"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/reprise-ml/reprise/internal/files/picture"
)

func decode(t *testing.T, path string) (image.Image, error) {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return picture.Decode(content, func(int, int) error { return nil })
}

func TestPhotosLookAsInPillow(t *testing.T) {
	const rounding = 3
	shown, _ := filepath.Glob("testdata/*.png")
	if len(shown) != 11 {
		t.Fatalf("there are %d photos", len(shown))
	}
	for _, path := range shown {
		got, err := decode(t, strings.TrimSuffix(path, ".png"))
		want, _ := decode(t, path)
		if err != nil || got.Bounds() != want.Bounds() ||
			!slices.EqualFunc(picture.Plain(got).Pix, picture.Plain(want).Pix, func(a, b byte) bool { return max(a, b)-min(a, b) <= rounding }) {
			t.Errorf("%s differs: %v", path, err)
		}
	}
}

func TestAJPEGThatGoCannotReadSaysWhy(t *testing.T) {
	if _, err := decode(t, "testdata/restarts.jpg"); err == nil || !strings.Contains(err.Error(), "restart markers") {
		t.Errorf("got %v", err)
	}
}
