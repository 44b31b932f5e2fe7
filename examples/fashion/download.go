package main

import (
	"cmp"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/pkg/errors"
)

const (
	debianDir = "/usr/share/datasets/fashion-mnist"
	origin    = "https://raw.githubusercontent.com/zalandoresearch/fashion-mnist/master/data/fashion/"
)

// file describes one file of the data set after gunzip, since mirrors compress it differently.
type file struct {
	name   string
	size   int64
	sha256 string
}

var files = []file{
	{"train-images-idx3-ubyte", 16 + 60000*784, "c59f468a2f672dc815687fe0f83887768d799fd8a3f3276145d20f83aa44d888"},
	{"train-labels-idx1-ubyte", 8 + 60000, "bad3541b69d912435c50bb6ba87bec294ff4f6a2e1246121d8633921760443d9"},
	{"t10k-images-idx3-ubyte", 16 + 10000*784, "5b4141f0afbad91edebe8549f8fcffe087ea10ca49f1dbef5c9a5cd8815ce37b"},
	{"t10k-labels-idx1-ubyte", 8 + 10000, "0402a96d92fd2663957122ceb108a494c5af83dab82d92729df917d7dec38c34"},
}

// locate returns the folder with the data: the given one, Debian's, or one in the user's cache.
func locate(ctx context.Context, given string, log io.Writer) (string, error) {
	switch {
	case given != "":
		return given, nil
	case exists(debianDir):
		return debianDir, nil
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", errors.Wrap(err, "found no place for a download: use -data")
	}
	dir := filepath.Join(cache, "reprise", "fashion-mnist")
	return dir, download(ctx, origin, files, dir, log)
}

// download fetches the files that dir lacks. A file appears only once it has been checked.
func download(ctx context.Context, base string, files []file, dir string, log io.Writer) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return errors.WithStack(err)
	}
	for _, f := range files {
		path, url := filepath.Join(dir, f.name), base+f.name+".gz"
		if exists(path) {
			continue
		}
		fmt.Fprintf(log, "downloading %s to %s\n", url, dir)
		if err := f.save(ctx, url, path); err != nil {
			return errors.Wrapf(err, "downloading %s (or give the files with -data)", url)
		}
	}
	return nil
}

// save fetches the file under another name, and renames it once it is whole.
func (f file) save(ctx context.Context, url, path string) error {
	partial, err := os.CreateTemp(filepath.Dir(path), f.name+".*.partial")
	if err != nil {
		return errors.WithStack(err)
	}
	defer os.Remove(partial.Name())
	if err := cmp.Or(f.fetch(ctx, url, partial), partial.Sync(), partial.Close()); err != nil {
		return errors.WithStack(err)
	}
	return errors.WithStack(os.Rename(partial.Name(), path))
}

func (f file) fetch(ctx context.Context, url string, w io.Writer) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return errors.WithStack(err)
	}
	response, err := (&http.Client{Timeout: 10 * time.Minute}).Do(request)
	if err != nil {
		return errors.WithStack(err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return errors.Errorf("the server answered %s", response.Status)
	}
	return f.unpack(response.Body, w)
}

// unpack gunzips the file into w, and checks it.
func (f file) unpack(compressed io.Reader, w io.Writer) error {
	content, err := gzip.NewReader(compressed)
	if err != nil {
		return errors.WithStack(err)
	}
	hash := sha256.New()
	// One byte too many is enough to fail the check.
	if _, err := io.Copy(io.MultiWriter(w, hash), io.LimitReader(content, f.size+1)); err != nil {
		return errors.WithStack(err)
	}
	if sum := hex.EncodeToString(hash.Sum(nil)); sum != f.sha256 {
		return errors.Errorf("the checksum is %s, not %s", sum, f.sha256)
	}
	return nil
}

func plainOrGzip(path string) string {
	if exists(path) {
		return path
	}
	return path + ".gz"
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
