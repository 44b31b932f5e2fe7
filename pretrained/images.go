package pretrained

import (
	"context"
	"fmt"
	"hash/crc32"
	"image"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/data"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nn"
	"github.com/reprise-ml/reprise/pretrained/arch"
	"github.com/reprise-ml/reprise/pretrained/internal/pixels"
)

// ReadImage reads a JPEG, PNG, WebP, GIF or BMP file as transformers does: upright by its
// EXIF orientation, and without its alpha.
func ReadImage(path string) (image.Image, error) {
	p, err := pixels.Read(path)
	if err != nil {
		return nil, wrap(err)
	}
	return p.Image(), nil
}

// Pixels returns an image as the network takes it, float32 [3, height, width]: resized as
// Pillow does, cropped and normalized, as the model's preprocessor_config.json says.
func (m *Model) Pixels(ctx context.Context, img image.Image) (*array.Array, error) {
	p, err := m.preprocessor.get(ctx, m.readPreprocessor)
	if err != nil {
		return nil, wrap(err)
	}
	if img == nil {
		return nil, here.Errorf("the image is nil")
	}
	result, err := p.apply(pixels.From(img))
	return result, wrap(err)
}

// ClassifyImage returns the class of an image.
func (m *Model) ClassifyImage(ctx context.Context, img image.Image) (Prediction, error) {
	input, err := m.Pixels(ctx, img)
	if err != nil {
		return Prediction{}, err
	}
	if err := m.require(arch.Classify); err != nil {
		return Prediction{}, wrap(err)
	}
	logits, err := m.images.Run(ctx, array.Map{"pixels": array.Must(input.Reshape(append([]int{1}, input.Shape()...)...))})
	if err != nil {
		return Prediction{}, wrap(err)
	}
	predictions, err := m.appendPredictions(nil, logits[0])
	if err != nil {
		return Prediction{}, wrap(err)
	}
	return predictions[0], nil
}

// imageRows is a source with one image in each chunk, read when it is needed.
type imageRows struct {
	model        *Model
	preprocessor *preprocessor
	rows         []row
	index        data.Index
}

func (m *Model) imageClasses(ctx context.Context, rows []row) (objective, error) {
	p, err := m.preprocessor.get(ctx, m.readPreprocessor)
	if err != nil {
		return objective{}, err
	}
	if p.width == 0 {
		return objective{}, errors.New("preprocessor_config.json has do_resize set to false, and a batch needs images of one size")
	}
	shape, sum := array.Shape{pixels.Channels, p.height, p.width}, crc32.NewIEEE()
	source := &imageRows{model: m, preprocessor: p, rows: rows}
	for _, r := range rows {
		fmt.Fprintf(sum, "%q %q\n", r.input, r.label)
		source.index.Chunks = append(source.index.Chunks, data.ChunkInfo{Sequences: 1, Bytes: int64(shape.Size() * array.Float32.Size())})
	}
	source.index.Streams = []data.Stream{{Name: "pixels", DType: array.Float32, Shape: shape}, {Name: "label", DType: array.Int64}}
	source.index.Fingerprint = fmt.Sprintf("%08x", sum.Sum32())
	return objective{source, func(in graph.Inputs) nn.Loss {
		return scored(m.Network.Logits(arch.Input{Pixels: in.Get("pixels")}), in.Get("label"), nil)
	}}, nil
}

func (s *imageRows) Index() (*data.Index, error) { return &s.index, nil }

func (s *imageRows) Load(_ context.Context, chunk int) (data.Chunk, error) {
	r := s.rows[chunk]
	img, err := pixels.Read(r.input)
	if err != nil {
		return nil, err
	}
	input, err := s.preprocessor.apply(img)
	if err != nil {
		return nil, errors.Wrap(err, r.input)
	}
	return data.Chunk{{Values: array.Must(input.Reshape(append([]int{1}, input.Shape()...)...))}, {Values: array.Vector(s.model.classOf(r))}}, nil
}
