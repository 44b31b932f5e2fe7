package proto

import (
	"io"
	"io/fs"
	"path"
	"strconv"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
)

// readExternal reads elements that lie in another file.
func (t *Tensor) readExternal(folder fs.FS) (*array.Array, error) {
	location := t.external["location"]
	name := path.Clean(location)
	if !fs.ValidPath(name) {
		return nil, Invalidf("its data is at %.100q, outside the model's folder", location)
	}
	if folder == nil {
		return nil, errors.Errorf("its data is in the file %.100q: use Load, or give Options.Folder", location)
	}
	// Opening a named pipe would block.
	info, err := fs.Stat(folder, name)
	if err != nil {
		return nil, errors.Wrap(err, "external data, which must lie within the model's folder")
	}
	if !info.Mode().IsRegular() {
		return nil, Invalidf("its data is at %.100q, which is not a regular file", location)
	}
	offset, err := t.offsetWithin(info.Size())
	if err != nil {
		return nil, err
	}
	a, err := t.readAt(folder, name, offset)
	return a, errors.Wrap(err, "external data")
}

// offsetWithin returns where the elements start in a file, if all of them are in it.
func (t *Tensor) offsetWithin(fileSize int64) (int64, error) {
	offset, err := t.externalCount("offset", 0)
	if err != nil {
		return 0, err
	}
	length, err := t.externalCount("length", t.fileBytes())
	switch {
	case err != nil:
		return 0, err
	case length != t.fileBytes():
		return 0, t.mismatch(length, "bytes")
	case length > fileSize-offset:
		return 0, Invalidf("it has %d bytes from offset %d of %.100q, which is truncated at %d", length, offset, t.external["location"], fileSize)
	}
	return offset, nil
}

func (t *Tensor) externalCount(key string, otherwise int64) (int64, error) {
	text, given := t.external[key]
	if !given {
		return otherwise, nil
	}
	count, err := strconv.ParseInt(text, 10, 64)
	if err != nil || count < 0 {
		return 0, Invalidf("its external %s is %.100q", key, text)
	}
	return count, nil
}

func (t *Tensor) readAt(folder fs.FS, name string, offset int64) (*array.Array, error) {
	file, err := folder.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if seeker, ok := file.(io.Seeker); ok {
		_, err = seeker.Seek(offset, io.SeekStart)
	} else {
		_, err = io.CopyN(io.Discard, file, offset)
	}
	if err != nil {
		return nil, err
	}
	return t.readElements(file)
}
