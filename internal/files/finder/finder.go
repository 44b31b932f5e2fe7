// Package finder makes a file system of a function that finds files.
package finder

import (
	"io/fs"
	"os"

	"github.com/pkg/errors"
)

// FS opens the file at the path that it gives for a name. It does not list folders.
type FS func(name string) (path string, err error)

// Open implements [fs.FS].
func (find FS) Open(name string) (fs.File, error) {
	path, err := find(name)
	if err != nil {
		return nil, err
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, errors.WithStack(err)
	}
	return file, nil
}
