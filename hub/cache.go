package hub

import (
	"context"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/internal/files/atomicfile"
)

// The two names that a server chooses and that become parts of paths.
var (
	commitHash = regexp.MustCompile(`^[0-9a-f]{40}$`)
	blobName   = regexp.MustCompile(`^[\w-]{1,128}$`)
)

// A cache is one model's part of the Python client's cache:
//
//	models--OWNER--NAME/blobs/ETAG             a file's content
//	models--OWNER--NAME/snapshots/COMMIT/FILE  a link to its blob
//	models--OWNER--NAME/refs/REVISION          the commit
//	models--OWNER--NAME/.no_exist/COMMIT/FILE  an empty mark: the commit has no such file
//	.locks/models--OWNER--NAME/ETAG.lock
type cache struct{ root, model string }

func newCache(root, name string) cache {
	return cache{root, "models--" + strings.ReplaceAll(name, "/", "--")}
}

func (c cache) path(parts ...string) string {
	return filepath.Join(c.root, c.model, filepath.Join(parts...))
}

func (c cache) blob(etag string) string             { return c.path("blobs", etag) }
func (c cache) snapshot(commit, name string) string { return c.path("snapshots", commit, name) }
func (c cache) absence(commit, name string) string  { return c.path(".no_exist", commit, name) }

// commit returns what the revision meant when it was last used, or "".
func (c cache) commit(revision string) string {
	saved, _ := os.ReadFile(c.path("refs", revision)) // no file, no commit
	return commitHash.FindString(strings.TrimSpace(string(saved)))
}

func (c cache) setCommit(revision, commit string) error {
	if revision == commit || c.commit(revision) == commit {
		return nil
	}
	return writeFile(c.path("refs", revision), commit)
}

// waitForLock is a variable for the tests.
var waitForLock = (*flock.Flock).TryLockContext

// lock keeps other processes from a blob until unlock is called. On a file system without locks, unlock is nil.
func (c cache) lock(ctx context.Context, etag string) (unlock func() error, err error) {
	path := filepath.Join(c.root, ".locks", c.model, etag+".lock")
	if err := makeFolders(path, c.blob(etag)); err != nil {
		return nil, err
	}
	lock := flock.New(path, flock.SetFlag(os.O_CREATE|os.O_RDWR), flock.SetPermissions(0o666))
	if _, err := waitForLock(lock, ctx, 50*time.Millisecond); atomicfile.LacksLocks(err) {
		return nil, nil
	} else if err != nil {
		return nil, errors.WithStack(err)
	}
	return lock.Unlock, nil
}

// link puts a blob at a path in a snapshot. Where links cannot be made, as for most users of
// Windows, the blob moves there.
func (c cache) link(etag, path string) error {
	if err := makeFolders(path); err != nil {
		return err
	}
	target, err := filepath.Rel(filepath.Dir(path), c.blob(etag))
	if err != nil {
		return errors.WithStack(err)
	}
	err = os.Symlink(target, path)
	if err == nil || errors.Is(err, fs.ErrExist) && exists(path) {
		return nil
	}
	return errors.WithStack(os.Rename(c.blob(etag), path))
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func makeFolders(files ...string) error {
	for _, file := range files {
		if err := os.MkdirAll(filepath.Dir(file), 0o777); err != nil {
			return errors.Wrap(err, "the cache cannot be written, so set HF_HOME to another folder")
		}
	}
	return nil
}

func writeFile(path, content string) error {
	if err := makeFolders(path); err != nil {
		return err
	}
	return atomicfile.Write(path, func(w io.Writer) error {
		_, err := io.WriteString(w, content)
		return err
	})
}
