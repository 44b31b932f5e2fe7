package reprise

import (
	"cmp"
	"io"
	"os"

	"github.com/pkg/errors"
)

// dumpFromEnvironment returns where REPRISE_DUMP sends the text of the passes, or nil.
func dumpFromEnvironment() io.Writer {
	switch path := os.Getenv("REPRISE_DUMP"); path {
	case "":
		return nil
	case "-":
		return os.Stderr
	default:
		return appendedFile(path)
	}
}

// appendedFile is the path of a file that every program of a process adds to.
type appendedFile string

func (path appendedFile) Write(text []byte) (int, error) {
	file, err := os.OpenFile(string(path), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return 0, errors.Wrap(err, "REPRISE_DUMP")
	}
	n, err := file.Write(text)
	return n, errors.Wrap(cmp.Or(err, file.Close()), "REPRISE_DUMP")
}
