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

// Each pair holds the same coefficients.
func TestProgressiveJPEGsWithRestartMarkers(t *testing.T) {
	for _, sampling := range []string{"420", "422"} {
		got, err := decode(t, "testdata/restarts"+sampling+".jpg")
		want, _ := decode(t, "testdata/sequential"+sampling+".jpg")
		if err != nil || !slices.Equal(picture.Plain(got).Pix, picture.Plain(want).Pix) {
			t.Errorf("%s differs: %v", sampling, err)
		}
	}
}

func TestACutJPEGIsRefused(t *testing.T) {
	content, _ := os.ReadFile("testdata/restarts420.jpg")
	for size := range len(content) {
		if _, err := picture.Decode(content[:size], func(int, int) error { return nil }); err == nil {
			t.Fatalf("its first %d bytes were read", size)
		}
	}
}

func FuzzDecode(f *testing.F) {
	content, _ := os.ReadFile("testdata/restarts420.jpg")
	f.Add(content)
	f.Fuzz(func(t *testing.T, content []byte) {
		area := 0
		img, err := picture.Decode(content, func(height, width int) error {
			if area = height * width; area > 1<<16 {
				return os.ErrInvalid
			}
			return nil
		})
		if err == nil && img.Bounds().Dx()*img.Bounds().Dy() != area {
			t.Errorf("the header has %d pixels, and the picture is %v", area, img.Bounds())
		}
	})
}
