package pretrained

import (
	"bytes"
	"context"
	"encoding/json"
	"strings"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/pretrained/arch"
	"github.com/reprise-ml/reprise/pretrained/internal/pixels"
)

// A preprocessor is what preprocessor_config.json describes.
type preprocessor struct {
	filter        pixels.Filter
	width, height int // of the result; 0 keeps an image's own
	shorter       int // if not 0, the shorter side is resized to it, and the result cut from the centre
	values        [pixels.Channels][256]float32
}

func (m *Model) readPreprocessor(ctx context.Context) (*preprocessor, error) {
	if m.Tokenizer != nil {
		return nil, errTakesTexts
	}
	path, err := m.files.File(ctx, "preprocessor_config.json")
	if err != nil {
		return nil, err
	}
	c, err := arch.ReadConfig(path)
	if err != nil {
		return nil, err
	}
	p, key := &preprocessor{}, "image_processor_type"
	if !c.Has(key) && c.Has("feature_extractor_type") {
		key = "feature_extractor_type"
	}
	usual := map[string]string{"vit": "ViT", "resnet": "ConvNext"}[arch.Get(m.Network.Config, "model_type", "")]
	switch kind := classEndings.Replace(arch.Get(c, key, usual)); kind {
	case "ViT":
		p.readStretch(c)
	case "ConvNext":
		p.readCrop(c)
	default:
		c.Refuse(key, "the supported ones are those of ViT and ConvNext")
	}
	if !arch.Get(c, "do_resize", true) {
		p.width, p.height, p.shorter = 0, 0, 0
	}
	arch.Only(c, "do_center_crop", false)
	arch.Only(c, "do_pad", false)
	p.readValues(c)
	return p, c.Err()
}

var classEndings = strings.NewReplacer("ImageProcessor", "", "FeatureExtractor", "", "Fast", "", "Pil", "")

// side reads a length from "size", which older files give as one number.
func side(c *arch.Config, name string, otherwise int) int {
	const maxSide = 1 << 13
	length := 0
	if bytes.HasPrefix(arch.Get[json.RawMessage](c, "size", nil), []byte("{")) {
		c.Section("size").Without("longest_edge", "max_height", "max_width")
		length = c.Section("size").Size(name, 0)
	} else {
		length = c.Size("size", otherwise)
	}
	if length > maxSide {
		c.Refuse("size", "that is too large")
	}
	return length
}

func (p *preprocessor) readFilter(c *arch.Config, otherwise int) {
	var known bool
	if p.filter, known = pixels.Filters[arch.Get(c, "resample", otherwise)]; !known {
		c.Refuse("resample", "the supported ones are 1, 2 and 3: Lanczos, bilinear and bicubic")
	}
}

func (p *preprocessor) readStretch(c *arch.Config) {
	p.readFilter(c, 2)
	p.width, p.height = side(c, "width", 224), side(c, "height", 224)
}

func (p *preprocessor) readCrop(c *arch.Config) {
	const stretchedFrom = 384
	p.readFilter(c, 3)
	p.width = side(c, "shortest_edge", stretchedFrom)
	if p.height = p.width; p.width >= stretchedFrom {
		return
	}
	share := arch.Get(c, "crop_pct", 224.0/256)
	if share < 0.1 || share > 1 {
		c.Refuse("crop_pct", "want 0.1 to 1")
	}
	p.shorter = int(float64(p.width) / share)
}

// readValues tabulates what each byte of each channel becomes.
func (p *preprocessor) readValues(c *arch.Config) {
	perChannel := func(key string) []float32 {
		switch values := oneOrMany[float32](c, key); len(values) {
		case 1:
			return []float32{values[0], values[0], values[0]}
		case pixels.Channels:
			return values
		}
		if c.Has(key) {
			c.Refuse(key, "want one number, or one for each of red, green and blue")
		}
		return []float32{0.5, 0.5, 0.5}
	}
	factor, mean, deviation := arch.Get(c, "rescale_factor", 1.0/255), perChannel("image_mean"), perChannel("image_std")
	if !arch.Get(c, "do_rescale", true) {
		factor = 1
	}
	if !arch.Get(c, "do_normalize", true) {
		mean, deviation = []float32{0, 0, 0}, []float32{1, 1, 1}
	}
	for channel := range p.values {
		if deviation[channel] == 0 {
			c.Refuse("image_std", "it cannot be 0")
		}
		for b := range p.values[channel] {
			p.values[channel][b] = (float32(float64(b)*factor) - mean[channel]) / deviation[channel]
		}
	}
}

// apply returns [3, height, width].
func (p *preprocessor) apply(img pixels.RGB) (*array.Array, error) {
	const maxAspect = 1000 // past which the resized image would be huge
	short, long := min(img.Width, img.Height), max(img.Width, img.Height)
	switch {
	case short == 0 || p.shorter > 0 && long > maxAspect*short:
		return nil, errors.Errorf("an image of %d × %d pixels is too thin", img.Width, img.Height)
	case p.shorter > 0:
		img = img.Resize(p.shorter*img.Width/short, p.shorter*img.Height/short, p.filter).Centre(p.width, p.height)
	case p.width > 0:
		img = img.Resize(p.width, p.height, p.filter)
	}
	result := array.Zeros(array.Float32, pixels.Channels, img.Height, img.Width)
	values, plane := array.Data[float32](result), img.Height*img.Width
	for i, b := range img.Bytes {
		channel := i % pixels.Channels
		values[channel*plane+i/pixels.Channels] = p.values[channel][b]
	}
	return result, nil
}
