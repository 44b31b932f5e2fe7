package onnx_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/examples/shared/exporttest"
	"github.com/reprise-ml/reprise/onnx"
)

func wantError(t *testing.T, err, kind error, part string) {
	t.Helper()
	if err == nil || kind != nil && !errors.Is(err, kind) || !strings.Contains(err.Error(), part) {
		t.Errorf("got the error %v; want one with %q that is %v", err, part, kind)
	}
}

func TestEveryTruncationIsRefused(t *testing.T) {
	whole, err := os.ReadFile("testdata/mlp.onnx")
	check(t, err)
	for length := range whole {
		_, err := onnx.Parse(t.Context(), whole[:length], onnx.Options{})
		wantError(t, err, onnx.ErrFormat, "truncated")
	}
}

func TestInvalidModelsAreRefused(t *testing.T) {
	x, y := input("x", floatType, "2"), output("y")
	for want, file := range map[string]fields{
		"cycle through the value":    modelOf(x, y, node("y = Add x a"), node("a = Relu b"), node("b = Relu y")),
		`cycle through the value "z`: modelOf(x, y, node("y = Relu x"), node("z = Relu z")),
		"cycle of calls": slices.Concat(modelOf(x, y, node("y = f.A x")),
			function("r = A a", statement("r = f.B a")), function("r = B a", statement("r = f.A a"))),
		`reads "z", which nothing`:    modelOf(x, y, node("y = Relu z")),
		"nothing computes the output": modelOf(x, y),
		"no outputs":                  modelOf(x),
		`"x" is defined twice`:        modelOf(x, y, node("y = Relu x"), node("x = Relu y")),
		"declared twice":              modelOf(x, x, output("x")),
		"lacks its input B":           modelOf(x, y, node("y = Add x")),
		"takes at most 1":             modelOf(x, y, node("y = Relu x x")),
		"4 bytes do not make":         modelOf(y, message(5, header("y", floatType, 1<<30), message(9, make([]byte, 4)))),
		"1 elements do not make":      modelOf(y, message(5, header("y", int64Type, 2), integer(7, 5))),
		`tensor "y": `:                modelOf(y, message(5, header("y", floatType, -1))),
		"index 4 is outside":          modelOf(y, message(15, message(1, tensor("y", floats(1))), message(2, tensor("", ints(4))), integer(3, 4))),
		"of another format":           []byte("version https://git-lfs.github.com/spec/v1\n"),
	} {
		_, err := onnx.Parse(t.Context(), file, onnx.Options{})
		wantError(t, err, onnx.ErrFormat, want)
	}
}

func TestOversizedModelsAreRefused(t *testing.T) {
	x, y := input("x", floatType, "2"), output("y")
	// Each function calls the next twice.
	doubling, deep := modelOf(x, y, node("y = f.F0 x")), modelOf(x, y, node("y = f.F0 x"))
	const levels = 70
	for i := range levels {
		name, next := fmt.Sprintf("r = F%d a", i), fmt.Sprint("f.F", i+1)
		deep = append(deep, function(name, statement("r = "+next+" a"))...)
		if i < 40 {
			doubling = append(doubling, function(name, statement("b = "+next+" a"), statement("r = "+next+" b"))...)
		}
	}
	doubling = append(doubling, function("r = F40 a", statement("r = Sum"+strings.Repeat(" a", 1<<12)))...)
	nested := node("y = Relu x")
	for range levels {
		nested = node("y = If x", attribute("then_branch", message(6, nested)))
	}
	for want, file := range map[string]fields{
		"with its functions inlined": doubling,
		"functions are nested":       deep,
		"graphs are nested":          modelOf(x, y, nested),
		"33 axes":                    modelOf(y, message(5, header("y", floatType, slices.Repeat([]int{1}, 33)...))),
		"its tensors take":           modelOf(y, message(5, header("y", floatType, 1<<39))),
		"Options.MaxBytes is":        modelOf(y, initializer("s", ints(1<<20, 1<<19)), node("y = ConstantOfShape s")),
	} {
		model, err := onnx.Parse(t.Context(), file, onnx.Options{})
		if err == nil {
			_, err = model.Run(t.Context(), nil)
		}
		wantError(t, err, onnx.ErrLimit, want)
	}

	path := filepath.Join(t.TempDir(), "huge.onnx")
	check(t, os.WriteFile(path, nil, 0o666))
	check(t, os.Truncate(path, 1<<31))
	_, err := onnx.Load(t.Context(), path, onnx.Options{})
	wantError(t, err, onnx.ErrLimit, "at most 2 GiB")
}

func TestRefusalListsAllThatIsLacking(t *testing.T) {
	file := modelOf(input("x", complexType, "2"), input("z", floatType, "2"), output("y"),
		node("a = Unheard x"), node("b = my.Op a"), node("c = Cast b", attribute("to", integer(3, 99))),
		node("d = Add c z", attribute("broadcast", integer(3, 1))), node("e = Unheard d"), node("inner = Relu z"),
		node("y = If e", attribute("then_branch", message(6, node("t = ImageDecoder inner"), output("t")))))
	_, err := onnx.Parse(t.Context(), file, onnx.Options{})
	want := []string{
		"attribute broadcast of Add", "operator ImageDecoder", "operator Unheard", "operator my.Op", "type 99", "type complex64",
	}
	if refusal, ok := errors.AsType[*onnx.UnsupportedError](err); !ok || !slices.Equal(refusal.Lacks, want) || !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("got %v, want %q", err, want)
	}
	// What the chosen outputs do not need does not count.
	_, err = onnx.Parse(t.Context(), file, onnx.Options{Outputs: []string{"inner"}})
	check(t, err)
	_, err = onnx.Parse(t.Context(), file, onnx.Options{Outputs: []string{"nonesuch"}})
	wantError(t, err, nil, `no value named "nonesuch"`)
}

func TestExternalDataStaysInTheModelsFolder(t *testing.T) {
	parent := t.TempDir()
	dir, outside := filepath.Join(parent, "model"), filepath.Join(parent, "outside.bin")
	check(t, os.MkdirAll(filepath.Join(dir, "data"), 0o777))
	for _, path := range []string{outside, filepath.Join(dir, "data", "w.bin")} {
		check(t, os.WriteFile(path, floats(1, 2, 3).Bytes(), 0o666))
	}
	load := func(location, offset string) (*onnx.Model, error) {
		entry := func(key, value string) fields { return message(13, text(1, key), text(2, value)) }
		file := modelOf(output("w"), message(5, header("w", floatType, 2), integer(14, 1), entry("location", location), entry("offset", offset)))
		path := filepath.Join(dir, "model.onnx")
		check(t, os.WriteFile(path, file, 0o666))
		return onnx.Load(t.Context(), path, onnx.Options{})
	}
	model, err := load("./data/w.bin", "4")
	check(t, err)
	if got := model.Parameters["w"].Value(); !got.Equal(floats(2, 3)) {
		t.Errorf("got %v", got)
	}
	refused := [][3]string{
		{"../outside.bin", "0", "model's folder"}, {"data/../../outside.bin", "0", "model's folder"}, {outside, "0", "model's folder"},
		{"data", "0", "not a regular file"}, {"missing.bin", "0", "missing.bin"}, {"data/w.bin", "8", "truncated"}, {"data/w.bin", "-4", "offset"},
	}
	if os.Symlink(outside, filepath.Join(dir, "link.bin")) == nil && os.Symlink("..", filepath.Join(dir, "up")) == nil {
		refused = append(refused, [3]string{"link.bin", "0", "escapes"}, [3]string{"up/outside.bin", "0", "escapes"})
	}
	for _, test := range refused {
		_, err := load(test[0], test[1])
		wantError(t, err, nil, test[2])
	}
}

func TestAModelInTheHubsCacheLoads(t *testing.T) {
	root := t.TempDir()
	entry := message(13, text(1, "location"), text(2, "model.data"))
	for name, content := range map[string][]byte{
		"blobs/1": modelOf(output("w"), message(5, header("w", floatType, 2), integer(14, 1), entry)), "blobs/2": floats(1, 2).Bytes(), "other/3": floats(3, 4).Bytes(),
	} {
		check(t, os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o777))
		check(t, os.WriteFile(filepath.Join(root, name), content, 0o666))
	}
	load := func(data string) (*onnx.Model, error) {
		snapshot := filepath.Join(root, "snapshot"+filepath.Base(data))
		check(t, os.Mkdir(snapshot, 0o777))
		if err := errors.Join(os.Symlink("../blobs/1", filepath.Join(snapshot, "model.onnx")), os.Symlink(data, filepath.Join(snapshot, "model.data"))); err != nil {
			t.Skip(err)
		}
		return onnx.Load(t.Context(), filepath.Join(snapshot, "model.onnx"), onnx.Options{})
	}
	model, err := load("../blobs/2")
	check(t, err)
	wantOutput(t, model, nil, floats(1, 2))
	_, err = load("../other/3")
	wantError(t, err, nil, "model's folder")
}

func TestLargeTensorsAreReadOnce(t *testing.T) {
	w := exporttest.Ramp(array.Float32, 1, 1<<19)
	load := func(file fields) (*onnx.Model, error) {
		path := filepath.Join(t.TempDir(), "model.onnx")
		check(t, os.WriteFile(path, file, 0o666))
		return onnx.Load(t.Context(), path, onnx.Options{})
	}
	for name, stored := range map[string]fields{
		"raw":      initializer("y", w),
		"a list":   message(5, header("y", floatType, w.Size()), message(4, w.Bytes())),
		"Constant": node("y = Constant", attribute("value", message(5, tensor("", w)))),
	} {
		file := modelOf(output("y"), stored)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		model, err := load(file)
		runtime.ReadMemStats(&after)
		check(t, err)
		if taken := after.TotalAlloc - before.TotalAlloc; float64(taken) > 1.3*float64(len(file)) {
			t.Errorf("%s: a file of %d bytes takes %d", name, len(file), taken)
		}
		wantOutput(t, model, nil, w)
		_, err = load(file[:len(file)/2])
		wantError(t, err, onnx.ErrFormat, "truncated")
	}
	half := w.Bytes()[:2*w.Size()]
	model, err := load(modelOf(output("y"), message(5, header("y", floatType, w.Size()), message(4, half), message(4, w.Bytes()[len(half):]))))
	check(t, err)
	wantOutput(t, model, nil, w)
	_, err = load(modelOf(output("y"), message(5, header("y", floatType, w.Size()), message(9, half))))
	wantError(t, err, onnx.ErrFormat, "do not make")
}

func TestEveryEncodingOfATensorIsRead(t *testing.T) {
	coordinates := array.Must(array.FromSlice([]int64{1, 0}, 1, 2))
	for i, test := range []struct {
		stored fields
		want   *array.Array
	}{
		{message(5, header("y", floatType, 2), message(4, floats(1.5, -2).Bytes())), floats(1.5, -2)},
		{message(5, header("y", doubleType), message(10, array.Scalar(0.1).Bytes())), array.Scalar(0.1)},
		{message(5, header("y", int64Type, 3), integer(7, -1), message(7, []byte{2, 3})), ints(-1, 2, 3)},
		{message(5, header("y", boolType, 2), message(9, []byte{0, 7})), array.Vector(false, true)},
		{message(5, header("y", floatType, 0)), floats()},
		{message(15, message(1, tensor("y", floats(7))), message(2, tensor("", ints(1))), integer(3, 3)), floats(0, 7, 0)},
		{
			node("y = Constant", attribute("sparse_value", message(22, message(1, tensor("", floats(7))), message(2, tensor("", coordinates)), integer(3, 2, 2)))),
			array.Must(array.FromSlice([]float32{0, 0, 7, 0}, 2, 2)),
		},
	} {
		t.Run(fmt.Sprint(i), func(t *testing.T) { wantOutput(t, parse(t, modelOf(output("y"), test.stored)), nil, test.want) })
	}
}

func TestLoadCanBeCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := onnx.Load(ctx, "testdata/mlp.onnx", onnx.Options{})
	wantError(t, err, context.Canceled, "mlp.onnx")
}
