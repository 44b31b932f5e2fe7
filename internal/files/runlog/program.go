package runlog

import (
	"encoding/json"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/internal/files/atomicfile"
	"github.com/reprise-ml/reprise/internal/files/format"
)

// ProgramsFile is the name of the file that lists the programs of a step.
const ProgramsFile = "programs.json"

// Program describes a program, as compiled for the first batch of a run.
type Program struct {
	Name    string   `json:"name"`
	Summary string   `json:"summary"` // for a person
	Runs    int      `json:"runs"`    // that the profile covers
	Profile []OpTime `json:"profile"` // the longest first
	Bodies  []Body   `json:"bodies"`  // the main one first
}

// OpTime is the time that the instructions of one name have taken.
type OpTime struct {
	Op    string        `json:"op"`
	Calls int           `json:"calls"`
	Time  time.Duration `json:"time_ns"`
}

// Body is a part of a program that was compiled once.
type Body struct {
	Name  string `json:"name"`
	Scope string `json:"scope,omitempty"`
	Steps []Step `json:"steps"`
}

// Step is one instruction.
type Step struct {
	Op    string `json:"op"`
	Type  string `json:"type"`            // of its first output, for a person
	Body  string `json:"body,omitempty"`  // the name of the body that it runs
	Else  string `json:"else,omitempty"`  // and of the other branch
	Turns int    `json:"turns,omitempty"` // of a loop, or the variables that an update goes through
}

type storedPrograms struct {
	Version  int       `json:"version"`
	Programs []Program `json:"programs"`
}

// WritePrograms replaces the list of programs in dir.
func WritePrograms(dir string, programs []Program) error {
	return atomicfile.Write(filepath.Join(dir, ProgramsFile), func(w io.Writer) error {
		return json.NewEncoder(w).Encode(storedPrograms{version, programs})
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
	stored, err := format.Unmarshal[storedPrograms](text, version)
	return stored.Programs, errors.Wrap(err, path)
}
