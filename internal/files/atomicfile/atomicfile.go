// Package atomicfile writes files that are whole or absent, whenever the
// process or the machine stops.
package atomicfile

import (
	"bufio"
	"crypto/rand"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"syscall"

	"github.com/pkg/errors"
)

// Suffix ends the name of a file that is still being written. A process that
// is killed leaves such a file behind.
const Suffix = ".partial"

// Write replaces the file at path with what write produces, and syncs it to
// the disk. If writing fails, the old file is as it was. A link is followed,
// and a pipe or a device is written in place.
func Write(path string, write func(io.Writer) error) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return writeInPlace(path, write)
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	partial := path + "." + rand.Text()[:8] + Suffix
	err := create(partial, path, write)
	if err == nil {
		err = os.Rename(partial, path)
	}
	if err != nil {
		_ = os.Remove(partial) // it may never have been made
		return errors.WithStack(withPath(err, partial, path))
	}
	return syncFolder(filepath.Dir(path))
}

// create writes and syncs a new file, with the permissions of the one that it will replace.
func create(path, replaced string, write func(io.Writer) error) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	defer f.Close()
	if old, err := os.Stat(replaced); err == nil {
		_ = f.Chmod(old.Mode().Perm()) // not every file system has permissions
	}
	if err := writeBuffered(f, write); err != nil {
		return err
	}
	if err := f.Sync(); err != nil {
		return err
	}
	return f.Close()
}

func writeInPlace(path string, write func(io.Writer) error) error {
	f, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return errors.WithStack(err)
	}
	defer f.Close()
	return errors.WithStack(writeBuffered(f, write))
}

func writeBuffered(f *os.File, write func(io.Writer) error) error {
	w := bufio.NewWriterSize(f, 1<<16)
	if err := write(w); err != nil {
		return err
	}
	return w.Flush()
}

// withPath makes an error name the file that the caller knows.
func withPath(err error, partial, path string) error {
	if e := (*os.PathError)(nil); errors.As(err, &e) && e.Path == partial {
		e.Path = path
	}
	return err
}

// syncFolder makes a rename durable, where the system can sync a folder.
func syncFolder(dir string) error {
	if runtime.GOOS == "windows" {
		return nil
	}
	f, err := os.Open(dir)
	if err != nil {
		return errors.WithStack(err)
	}
	defer f.Close()
	if err := f.Sync(); err != nil && !errors.Is(err, syscall.EINVAL) && !errors.Is(err, syscall.ENOTSUP) {
		return errors.WithStack(err)
	}
	return nil
}
