package runlog

import (
	"encoding/json"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/internal/atomicfile"
)

// ProgramsFile is the name of the file that lists the programs of a step.
const ProgramsFile = "programs.json"

// Program describes a program, as compiled for the first batch of a run.
type Program struct {
	Name    string
	Runs    int // that the profile covers
	Stats   reprise.Stats
	Profile []reprise.OpTime
	Bodies  []reprise.Body
}

// WritePrograms replaces the list of programs in dir.
func WritePrograms(dir string, programs []Program) error {
	return atomicfile.Write(filepath.Join(dir, ProgramsFile), func(w io.Writer) error {
		return json.NewEncoder(w).Encode(programs)
	})
}

// ReadPrograms returns the list of programs in dir, which is empty before the first step.
func ReadPrograms(dir string) ([]Program, error) {
	path := filepath.Join(dir, ProgramsFile)
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, errors.WithStack(err)
	}
	var programs []Program
	if err := json.Unmarshal(text, &programs); err != nil {
		return nil, errors.Wrap(err, path)
	}
	return programs, nil
}
