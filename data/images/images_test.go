package images_test

import (
	"bytes"
	"fmt"
	"image"
	"image/color"
	"image/draw"
	"image/jpeg"
	"image/png"
	"log"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reprise-ml/reprise/data"
	"github.com/reprise-ml/reprise/data/images"
)

func plain(width, height int, c color.Color) *image.NRGBA {
	picture := image.NewNRGBA(image.Rect(0, 0, width, height))
	draw.Draw(picture, picture.Bounds(), image.NewUniform(c), image.Point{}, draw.Src)
	return picture
}

func asPNG(picture image.Image) []byte {
	var b bytes.Buffer
	_ = png.Encode(&b, picture)
	return b.Bytes()
}

func fill(dir string, files map[string][]byte) string {
	for name, content := range files {
		path := filepath.Join(dir, name)
		if os.MkdirAll(filepath.Dir(path), 0o700) != nil || os.WriteFile(path, content, 0o600) != nil {
			log.Fatal("cannot write ", path)
		}
	}
	return dir
}

// read returns the images and labels of a folder as text, or the error.
func read(t *testing.T, files map[string][]byte, opts images.Options) string {
	folder, err := images.Open(t.Context(), fill(t.TempDir(), files), opts)
	if err != nil {
		return err.Error()
	}
	chunk, err := folder.Load(t.Context(), 0)
	if err != nil {
		return err.Error()
	}
	return fmt.Sprintf("%s %s %v", chunk[0].Values, chunk[1].Values, folder.Notes())
}

func TestFolder(t *testing.T) {
	two := plain(2, 1, color.NRGBA{1, 2, 3, 255})
	two.Set(1, 0, color.Transparent)
	var gray bytes.Buffer
	_ = jpeg.Encode(&gray, plain(2, 1, color.Gray{128}), nil)
	red := asPNG(plain(4, 4, color.NRGBA{255, 0, 0, 255}))
	classes, _ := data.NewVocabulary([]string{"z", "a"}, "")
	for _, c := range []struct {
		files map[string][]byte
		opts  images.Options
		want  string
	}{
		{map[string][]byte{"b/x.JPG": gray.Bytes(), "a/deep/y.png": asPNG(two), "a/._y.png": nil, "a/Thumbs.db": nil}, images.Options{},
			"uint8[2 3 1 2] [1 255 2 255 3 255 128 128 128 128 128 128] int64[2] [0 1] [1 files"},
		{map[string][]byte{"a/x.png": red}, images.Options{Height: 1, Width: 2, Gray: true, Classes: classes}, "uint8[1 1 1 2] [76 76] int64[1] [1]"},
		{map[string][]byte{"a/x.png": red, "a/y.png": asPNG(two)}, images.Options{}, "y.png is 2×1"},
		{map[string][]byte{"a/x.png": red, "a/y.png": red[:50]}, images.Options{}, "y.png: it is truncated"},
		{map[string][]byte{"a/x.png": red[:50], "a/y.png": asPNG(two)}, images.Options{SkipUnreadable: true}, "int64[1] [0] [1 images cannot be read"},
		{map[string][]byte{"a/x.png": red[:50]}, images.Options{SkipUnreadable: true}, "no image can be read"},
		{map[string][]byte{"a/x.WEBP": red, "a/y.png": red}, images.Options{}, "int64[2] [0 0] []"},
		{map[string][]byte{"a/x.webp": red, "a/y.png": red}, images.Options{Extensions: []string{".png"}}, "int64[1] [0] [1 files"},
		{map[string][]byte{"a/x.png": red}, images.Options{Height: 1, Width: 1, Limits: data.Limits{Dimension: 15}}, "4×4 pixels are more than 15"},
		{map[string][]byte{"b/x.png": red}, images.Options{Classes: classes}, `"b" is not among the Classes`},
		{map[string][]byte{"x.png": red}, images.Options{}, "each class needs a folder"},
	} {
		if got := read(t, c.files, c.opts); !strings.Contains(got, c.want) {
			t.Errorf("got %s\nwant %s", got, c.want)
		}
	}
}

// Saved positions depend on the fingerprint and on the chunks. Opening reads only
// the names and sizes of the files.
func TestChunksArePinned(t *testing.T) {
	files := map[string][]byte{"cat/deep/1.png": []byte("one"), "cat/2.JPG": []byte("two."), "dog/3.jpeg": []byte("three"), "dog/notes.txt": nil}
	folder, err := images.Open(t.Context(), fill(t.TempDir(), files), images.Options{Height: 400, Width: 400})
	if err != nil {
		t.Fatal(err)
	}
	index, _ := folder.Index()
	got := index.Fingerprint
	for _, chunk := range index.Chunks {
		got += fmt.Sprintf(", %d %d %d", chunk.Sequences, chunk.Lengths, chunk.Bytes)
	}
	if want := "0a4270c2afca6fb205d556c8976a8b271cf68d507df3ada922d63443e1cb5c98, 2 [] 960016, 1 [] 480008"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
