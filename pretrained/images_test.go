package pretrained

import (
	"slices"
	"testing"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/pretrained/internal/pixels"
	"github.com/reprise-ml/reprise/weights"
)

var imageFiles = []string{"alpha.png", "gray.png", "turned.png"}

func TestImagesHaveThePixelsAndScoresOfTransformers(t *testing.T) {
	for name, dir := range map[string]string{
		"vit": tiny("vit"), "resnet-basic": tiny("resnet-basic"),
		"resnet": edit(copyOf(t, "resnet"), "preprocessor_config.json", `"image_processor_type": null, "feature_extractor_type": "ConvNextFeatureExtractor", "size": 10`),
	} {
		m, want := load(t, dir), must(weights.ReadFile(tiny(name, "recorded.safetensors"))).Arrays["pixels"]
		var inputs [][]float32
		var predictions []Prediction
		for _, file := range imageFiles {
			img := must(ReadImage(tiny("images", file)))
			inputs = append(inputs, array.Data[float32](must(m.Pixels(t.Context(), img))))
			predictions = append(predictions, must(m.ClassifyImage(t.Context(), img)))
		}
		agree(t, name+"'s pixels", inputs, slices.Collect(slices.Chunk(array.Data[float32](want), want.Shape()[1:].Size())))
		agree(t, name+"'s scores", scoresOf(predictions...), recorded(name, "recorded.json").Scores)
	}
}

// JPEG lets decoders round each of the three planes differently, by 1.
func TestAJPEGIsUprightAndWithinRoundingOfPillows(t *testing.T) {
	got, want := must(pixels.Read(tiny("images", "turned.jpg"))), must(pixels.Read(tiny("images", "turned.png")))
	if got.Width != want.Width || got.Height != want.Height {
		t.Fatalf("the image is %d × %d, want %d × %d", got.Width, got.Height, want.Width, want.Height)
	}
	differing := 0
	for i, b := range want.Bytes {
		if difference := max(b, got.Bytes[i]) - min(b, got.Bytes[i]); difference > 3 {
			t.Fatalf("byte %d is %d, want %d", i, got.Bytes[i], b)
		} else if difference > 0 {
			differing++
		}
	}
	if differing > len(want.Bytes)/10 {
		t.Errorf("%d of %d bytes differ", differing, len(want.Bytes))
	}
}

func TestPreprocessingThatIsLackingIsRefused(t *testing.T) {
	img := must(ReadImage(tiny("images", "gray.png")))
	for members, want := range map[string]string{
		`"resample": 0`: "resample", `"do_center_crop": true`: "do_center_crop", `"image_std": [1, 1]`: "image_std",
		`"image_processor_type": "CLIPImageProcessor"`: "image_processor_type", `"size": {"shortest_edge": 8}`: "size.width",
	} {
		_, err := load(t, edit(copyOf(t, "vit"), "preprocessor_config.json", members)).ClassifyImage(t.Context(), img)
		wantError(t, err, want)
	}
	_, err := ReadImage(tiny("vit", "config.json"))
	wantError(t, err, "config.json: it is truncated or corrupt, or is not a JPEG")
}
