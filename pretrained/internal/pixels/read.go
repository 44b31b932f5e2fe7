package pixels

import (
	"os"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/internal/files/picture"
)

// maxPixels is where Pillow, too, refuses a file as a decompression bomb.
const maxPixels = 178_956_970

// Read decodes a file, and turns it as its EXIF orientation says.
func Read(path string) (RGB, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return RGB{}, errors.WithStack(err)
	}
	img, err := picture.Decode(content, func(height, width int) error {
		if int64(width)*int64(height) > maxPixels {
			return errors.Errorf("it has %d × %d pixels, and the most is %d", width, height, maxPixels)
		}
		return nil
	})
	if err != nil {
		return RGB{}, errors.Wrap(err, path)
	}
	return From(img), nil
}
