package train

import (
	stderrors "errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"
	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/internal/errs/origin"
	"github.com/reprise-ml/reprise/internal/files/atomicfile"
	"github.com/reprise-ml/reprise/internal/files/runlog"
	"github.com/reprise-ml/reprise/weights"
)

// ErrLocked is the error for a folder that another run is using.
var ErrLocked = errors.New("another run is using the folder")

const (
	checkpointName = "checkpoint-%09d.safetensors"
	lockName       = "lock"
	damagedSuffix  = ".damaged"
)

// A folder is the files of a run. It is locked while it is open, and the
// system unlocks it if the process dies.
type folder struct {
	dir   string
	keep  int
	lock  *flock.Flock
	log   *runlog.Log
	steps []int // of the checkpoints, rising
}

// tryLock is a variable for the tests.
var tryLock = (*flock.Flock).TryLock

func openFolder(dir string, keep int, warn func(format string, args ...any)) (*folder, error) {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, errors.WithStack(err)
	}
	f := &folder{dir: dir, keep: keep, lock: flock.New(filepath.Join(dir, lockName), flock.SetFlag(os.O_CREATE|os.O_RDWR), flock.SetPermissions(0o666))}
	switch locked, err := tryLock(f.lock); {
	case atomicfile.LacksLocks(err):
		warn("%s is on a file system without locks, so nothing keeps a second run out of it", dir)
	case err != nil:
		return nil, errors.Wrapf(err, "cannot lock %s", dir)
	case !locked:
		return nil, errors.Wrap(ErrLocked, dir)
	}
	if err := f.scan(); err != nil {
		f.close()
		return nil, err
	}
	return f, nil
}

// scan finds the checkpoints, and removes what a killed run left half written.
func (f *folder) scan() error {
	entries, err := os.ReadDir(f.dir)
	if err != nil {
		return errors.WithStack(err)
	}
	hasModel := false
	for _, entry := range entries {
		var step int
		name := entry.Name()
		_, err := fmt.Sscanf(name, strings.Replace(checkpointName, "%09d", "%d", 1), &step)
		ours := err == nil || strings.HasPrefix(name, ModelFile) || strings.HasPrefix(name, runlog.ProgramsFile)
		switch {
		case name == ModelFile:
			hasModel = true
		case name == fmt.Sprintf(checkpointName, step):
			f.steps = append(f.steps, step)
		case ours && strings.HasSuffix(name, atomicfile.Suffix):
			_ = os.Remove(filepath.Join(f.dir, name)) // it only takes up room
		}
	}
	slices.Sort(f.steps)
	if hasModel && len(f.steps) == 0 {
		return errors.Errorf("%s holds a %s and no checkpoint, so a new run would overwrite it: move it, or use another folder", f.dir, ModelFile)
	}
	return nil
}

func (f *folder) close() {
	if f.log != nil {
		_ = f.log.Close() // what matters was synced with a checkpoint
	}
	_ = f.lock.Unlock()
}

func (f *folder) path(step int) string {
	return filepath.Join(f.dir, fmt.Sprintf(checkpointName, step))
}

// newest returns the newest sound checkpoint and its path, which is empty if
// there are none at all. Damaged ones that are newer are set aside.
func (f *folder) newest(warn func(format string, args ...any)) (weights.File, string, error) {
	var damage error
	for i, step := range slices.Backward(f.steps) {
		checkpoint, err := readSaved(f.path(step))
		if err == nil && !isSealed(checkpoint) {
			err = errors.Wrap(ErrChecksum, f.path(step))
		}
		if err == nil {
			return checkpoint, f.path(step), f.setAside(i + 1)
		}
		if unreadable := (*fs.PathError)(nil); errors.As(err, &unreadable) || errors.Is(err, stderrors.ErrUnsupported) {
			return weights.File{}, "", err
		}
		warn("passing over a damaged checkpoint: %v", err)
		damage = err
	}
	return weights.File{}, "", errors.Wrapf(damage, "every checkpoint in %s is damaged (to start afresh, use another folder)", f.dir)
}

// setAside renames the checkpoints from the given one on, so that they no longer count.
func (f *folder) setAside(from int) error {
	for _, step := range f.steps[from:] {
		if err := os.Rename(f.path(step), f.path(step)+damagedSuffix); err != nil {
			return errors.WithStack(err)
		}
	}
	f.steps = f.steps[:from]
	return nil
}

func (f *folder) openLog(size int64) (err error) {
	f.log, err = runlog.Open(f.dir, size)
	return err
}

// add writes a checkpoint, and only then removes old ones.
func (f *folder) add(step int, checkpoint weights.File) error {
	if err := weights.WriteFile(f.path(step), checkpoint); err != nil {
		return origin.Drop(err)
	}
	if !slices.Contains(f.steps, step) {
		f.steps = append(f.steps, step)
	}
	for ; len(f.steps) > f.keep; f.steps = f.steps[1:] {
		_ = os.Remove(f.path(f.steps[0])) // if it stays, the next run tries again
	}
	return nil
}

// explain adds to a failed write what the user still has.
func (f *folder) explain(err error, what string) error {
	if err == nil || len(f.steps) == 0 {
		return errors.Wrapf(err, "cannot save %s", what)
	}
	return errors.Wrapf(err, "cannot save %s (%s is intact, and the run can resume from it)", what, f.path(f.steps[len(f.steps)-1]))
}
