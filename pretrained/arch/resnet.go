package arch

import (
	"slices"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nn"
	"github.com/reprise-ml/reprise/nodes"
)

func normalizedConv(s Source, in, out, size, stride int) nn.Layer {
	options := nodes.ConvOptions{Stride: []int{stride}, Padding: []int{size / 2}}
	return nn.Sequential{s.Conv("convolution", array.Shape{out, in, size, size}, false, options), s.BatchNorm("normalization", out)}
}

func residualBlock(s Source, in, out, stride int) nn.Layer {
	// The setting reaches only the activation after the sum.
	relu, activation := nn.Func(nodes.ReLU), s.Activation("hidden_act", "relu")
	var path, shortcut nn.Sequential
	switch Get(s.Config, "layer_type", "bottleneck") {
	case "basic":
		path = nn.Sequential{normalizedConv(s.In("layer.0"), in, out, 3, stride), relu, normalizedConv(s.In("layer.1"), out, out, 3, 1)}
	case "bottleneck":
		first, second := 1, stride
		if Get(s.Config, "downsample_in_bottleneck", false) {
			first, second = stride, 1
		}
		path = nn.Sequential{
			normalizedConv(s.In("layer.0"), in, out/4, 1, first), relu,
			normalizedConv(s.In("layer.1"), out/4, out/4, 3, second), relu,
			normalizedConv(s.In("layer.2"), out/4, out, 1, 1),
		}
	default:
		s.Refuse("layer_type", "the supported ones are basic and bottleneck")
	}
	if in != out || stride != 1 {
		shortcut = nn.Sequential{normalizedConv(s.In("shortcut"), in, out, 1, stride)}
	}
	return nn.Func(func(x *graph.Node) *graph.Node { return activation(nodes.Add(path.Forward(x), shortcut.Forward(x))) })
}

func resNet(s Source) Design {
	widths, depths := Get(s.Config, "hidden_sizes", []int{256, 512, 1024, 2048}), Get(s.Config, "depths", []int{3, 4, 6, 3})
	if len(widths) == 0 || len(widths) != len(depths) || slices.Min(widths) < 4 || slices.Min(depths) < 1 {
		s.Refuse("hidden_sizes", "want a width of 4 or more for each of the depths, which are positive")
		return Design{}
	}
	base, width := s.Base("resnet"), s.Size("embedding_size", 64)
	body := nn.Sequential{
		normalizedConv(base.In("embedder.embedder"), s.Size("num_channels", 3), width, 7, 2),
		s.Activation("hidden_act", "relu"), nn.MaxPool{Size: 3, Stride: 2, Padding: 1},
	}
	for i, stage := range base.Each("encoder.stages", len(widths)) {
		stride := 2
		if i == 0 && !Get(s.Config, "downsample_in_first_stage", false) {
			stride = 1
		}
		for _, s := range stage.Each("layers", depths[i]) {
			body = append(body, residualBlock(s, width, widths[i], stride))
			width, stride = widths[i], 1
		}
	}
	d := Design{Class: "ResNetModel", Body: func(in Input) *graph.Node { return body.Forward(in.Pixels) }}
	if s.Task == Classify {
		d.Class, d.Head = "ResNetForImageClassification", s.Head().Linear("classifier.1", width, s.Classes, true)
	}
	return d
}
