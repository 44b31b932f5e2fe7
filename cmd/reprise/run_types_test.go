package main

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/reprise-ml/reprise/internal/files/npy"
)

func protoField(number protowire.Number, parts ...[]byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), slices.Concat(parts...))
}

func protoInteger(number protowire.Number, value uint64) []byte {
	return protowire.AppendVarint(protowire.AppendTag(nil, number, protowire.VarintType), value)
}

// oneNodeModel returns a model that gives y from two of its inputs. All have one of ONNX's types.
func oneNodeModel(dataType uint64, operator, first, second string, inputs ...string) []byte {
	text := func(number protowire.Number, s string) []byte { return protoField(number, []byte(s)) }
	declared := protoField(2, protoField(1, protoInteger(1, dataType)))
	parts := [][]byte{protoField(1, text(1, first), text(1, second), text(2, "y"), text(4, operator)), protoField(12, text(1, "y"), declared)}
	for _, name := range inputs {
		parts = append(parts, protoField(11, text(1, name), declared))
	}
	return slices.Concat(protoField(7, parts...), protoField(8, protoInteger(2, 18)))
}

// doubling returns a model that adds x to itself.
func doubling(dataType uint64) []byte { return oneNodeModel(dataType, "Add", "x", "x", "x") }

func TestRunReadsAndWritesNarrowTypes(t *testing.T) {
	for name, c := range map[string]struct {
		dataType uint64
		x, y     []byte
	}{
		"float16": {10, []byte{0x00, 0x3e, 0xff, 0xfb}, []byte{0x00, 0x42, 0x00, 0xfc}}, // 1.5 and the least
		"int8":    {3, []byte{3, 100}, []byte{6, 200}},
		"int16":   {5, []byte{0xff, 0xff, 0, 0x40}, []byte{0xfe, 0xff, 0, 0x80}},
		"uint16":  {4, []byte{0xff, 0xff, 0, 0x40}, []byte{0xfe, 0xff, 0, 0x80}},
		"uint32":  {12, []byte{1, 0, 0, 0x80, 0, 0, 0, 0x40}, []byte{2, 0, 0, 0, 0, 0, 0, 0x80}},
		"uint64":  {13, []byte{0: 1, 15: 0x40}, []byte{0: 2, 15: 0x80}},
	} {
		header, err := npy.Header{Element: narrowElements[name], Shape: []int{2}}.Encode()
		if err != nil {
			t.Fatal(err)
		}
		dir := t.TempDir()
		model, input := filepath.Join(dir, "model.onnx"), filepath.Join(dir, "x.npy")
		for path, data := range map[string][]byte{model: doubling(c.dataType), input: slices.Concat(header, c.x)} {
			if err := os.WriteFile(path, data, 0o600); err != nil {
				t.Fatal(err)
			}
		}
		_, _, stderr := invoke(t, "run", model, "-in", "x="+input, "-out", dir)
		if got, err := os.ReadFile(filepath.Join(dir, "output_0.npy")); !bytes.Equal(got, slices.Concat(header, c.y)) {
			t.Errorf("%s: got %q, the error %v and the message %q; want the elements %q", name, got, err, stderr, c.y)
		}
	}
}
