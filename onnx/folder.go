package onnx

import (
	"io/fs"
	"os"
	"path/filepath"
)

// A modelFolder is the folder of the model at a path. Neither ".." nor a symbolic link
// can leave it, except that where the model is a link, as in the Hugging Face cache,
// other links may lead to the folder that it leads to.
type modelFolder string

func (f modelFolder) Open(name string) (fs.File, error) { return os.OpenInRoot(f.locate(name)) }

func (f modelFolder) Stat(name string) (fs.FileInfo, error) {
	dir, name := f.locate(name)
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	return root.Stat(name)
}

// locate returns the folder that a file must not leave, and its name there.
func (f modelFolder) locate(name string) (dir, within string) {
	dir, within = filepath.Dir(string(f)), filepath.FromSlash(name)
	model, file := resolved(string(f)), resolved(filepath.Join(dir, within))
	if beside, err := filepath.Rel(filepath.Dir(model), file); model != "" && file != "" && err == nil && filepath.IsLocal(beside) {
		return filepath.Dir(model), beside
	}
	return dir, within
}

// resolved returns the absolute path of a file without links, or "".
func resolved(path string) string {
	if !filepath.IsAbs(path) {
		// Abs would drop a ".." together with the link before it.
		current, err := os.Getwd()
		if err != nil {
			return ""
		}
		path = current + string(filepath.Separator) + path
	}
	path, _ = filepath.EvalSymlinks(path)
	return path
}
