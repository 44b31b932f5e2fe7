package main

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reprise-ml/reprise/examples/shared/clitest"
)

func idx(content []byte, shape ...int) string {
	header := []byte{0, 0, 8, byte(len(shape))}
	for _, length := range shape {
		header = binary.BigEndian.AppendUint32(header, uint32(length))
	}
	return string(header) + string(content)
}

// stripes writes a data set in which the class is the height of a white band.
func stripes(t *testing.T) string {
	const count = 10
	images, labels := make([]byte, count*784), make([]byte, count)
	for i := range count {
		labels[i] = byte(i)
		copy(images[i*784+i*2*28:], bytes.Repeat([]byte{255}, 2*28))
	}
	dir := t.TempDir()
	for _, name := range []string{"train", "t10k"} {
		clitest.File(t, dir, name+"-images-idx3-ubyte", idx(images, count, 28, 28))
		clitest.File(t, dir, name+"-labels-idx1-ubyte", idx(labels, count))
	}
	return dir
}

func TestLearns(t *testing.T) {
	dir := stripes(t)
	for model := range recipes {
		for _, precision := range []string{"f32", "bf16"} {
			output := clitest.Output(t, run, "-data", dir, "-model", model, "-epochs", "10", "-precision", precision)
			if accuracy := clitest.Figure(t, output, "test accuracy"); accuracy < 0.9 {
				t.Errorf("%s reached %v in %s", model, accuracy, precision)
			}
		}
	}
}

func TestCommandLine(t *testing.T) {
	clitest.Helps(t, run)
	clitest.Refuses(t, run, "unknown model", "-data", t.TempDir(), "-model", "svm")
	clitest.Refuses(t, run, "train-images-idx3-ubyte", "-data", t.TempDir())
}

func TestDownloadKeepsOnlyCheckedFiles(t *testing.T) {
	served := map[string]string{"/good.gz": "right", "/wrong.gz": "wrong", "/long.gz": "right, and more"}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		content, ok := served[r.URL.Path]
		if !ok {
			http.NotFound(w, r)
			return
		}
		compressed := gzip.NewWriter(w)
		fmt.Fprint(compressed, content)
		compressed.Close()
	}))
	defer server.Close()
	dir := t.TempDir()
	get := func(name string) error {
		return download(t.Context(), server.URL+"/", []file{{name, 5, fmt.Sprintf("%x", sha256.Sum256([]byte("right")))}}, dir, io.Discard)
	}
	for name, want := range map[string]string{"wrong": "checksum", "long": "checksum", "absent": "404"} {
		if err := get(name); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got the error %v", name, err)
		}
	}
	if err := get("good"); err != nil {
		t.Fatal(err)
	}
	entries, _ := os.ReadDir(dir)
	if content, _ := os.ReadFile(filepath.Join(dir, "good")); len(entries) != 1 || string(content) != "right" {
		t.Errorf("the folder holds %v, and the file %q", entries, content)
	}
	server.Close()
	if err := get("good"); err != nil {
		t.Errorf("it did not keep the file: %v", err)
	}
}

func TestChecksumsAreThoseOfDebiansCopy(t *testing.T) {
	if !exists(debianDir) {
		t.Skip("dataset-fashion-mnist is not installed")
	}
	for _, f := range files {
		compressed, err := os.ReadFile(filepath.Join(debianDir, f.name+".gz"))
		if err == nil {
			err = f.unpack(bytes.NewReader(compressed), io.Discard)
		}
		if err != nil {
			t.Errorf("%s: %v", f.name, err)
		}
	}
}
