// Package jsonfile reads JSON files as editors save them.
package jsonfile

import (
	"encoding/json"
	"os"

	"github.com/pkg/errors"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Read decodes the file at path, which may start with a byte-order mark.
func Read[T any](path string, into *T) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return errors.WithStack(err)
	}
	if text, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), text); err == nil {
		err = json.Unmarshal(text, into)
	}
	return errors.Wrapf(err, "%s is not the JSON that it should be", path)
}
