package hub

import (
	"cmp"
	"context"
	"io"
	"sync"

	"github.com/pkg/errors"
)

// A remote is a model on the hub, seen through the cache.
type remote struct {
	name, revision string
	client         client
	cache          cache
	progress       io.Writer
	offline        error // why the hub is not asked

	mutex  sync.Mutex
	commit string // "" until an answer names it, which on some mirrors takes a file that exists
}

func openRemote(ctx context.Context, name, revision string, progress io.Writer) (*remote, error) {
	if !staysInside(revision) {
		return nil, errors.Errorf("%q is not a branch, a tag or a commit", revision)
	}
	s, err := readSettings()
	if err != nil {
		return nil, err
	}
	r := &remote{name: name, revision: revision, client: client{s}, cache: newCache(s.cache, name), progress: progress}
	if progress == nil || s.quiet {
		r.progress = io.Discard
	}
	cached := r.cache.commit(revision)
	if commitHash.MatchString(revision) && exists(r.cache.snapshot(revision, "")) {
		cached = revision
	}
	if s.offline {
		err = errors.New("HF_HUB_OFFLINE is set")
	} else {
		err = r.resolve(ctx, cached != "")
	}
	var refused refusal
	switch {
	case err == nil:
		return r, nil
	case ctx.Err() != nil:
		return nil, errors.WithStack(ctx.Err())
	case errors.As(err, &refused) && refused.code == "RevisionNotFound":
		return nil, errors.Wrapf(err, "%s at %s", name, revision)
	case cached == "":
		return nil, errors.Wrapf(err, "%s is no folder, and its revision %s is not in the cache %s", name, revision, s.cache)
	}
	r.commit, r.offline = cached, err
	return r, nil
}

// resolve asks which commit the revision means. It does not insist if the cache has an answer.
func (r *remote) resolve(ctx context.Context, cached bool) error {
	attempt := func() (bool, error) {
		e, err := r.client.describe(ctx, r.client.address(r.name, r.revision, "config.json"))
		r.commit = e.commit
		return false, err
	}
	if cached {
		_, err := attempt()
		return err
	}
	return retry(ctx, attempt)
}

func (r *remote) file(ctx context.Context, name string) (string, error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if !r.knows(name) {
		if r.offline != nil {
			return "", absentf(ErrNotCached, "%s of %s is not in the cache, and %v", name, r.name, r.offline)
		}
		if err := r.fetch(ctx, name); err != nil {
			return "", errors.Wrapf(cmp.Or(ctx.Err(), err), "fetching %s of %s", name, r.name)
		}
	}
	path := r.cache.snapshot(r.commit, name)
	switch {
	case r.commit == "":
		return "", absentf(nil, "the hub has no model %s at %s, or none with a file %s", r.name, r.revision, name)
	case !exists(path):
		return "", absentf(nil, "%s has no file %s", r.name, name)
	}
	// The revision moves only now, so that it never means a commit of which nothing is cached.
	return path, r.cache.setCommit(r.revision, r.commit)
}

// knows reports whether the cache has the file, or the mark that there is none.
func (r *remote) knows(name string) bool {
	return r.commit != "" && (exists(r.cache.snapshot(r.commit, name)) || exists(r.cache.absence(r.commit, name)))
}

// fetch puts the file into the cache, or the mark that there is none.
func (r *remote) fetch(ctx context.Context, name string) error {
	var e entry
	err := retry(ctx, func() (_ bool, err error) {
		e, err = r.client.describe(ctx, r.client.address(r.name, cmp.Or(r.commit, r.revision), name))
		return false, err
	})
	if err != nil {
		return err
	}
	r.commit = cmp.Or(r.commit, e.commit)
	switch {
	case e.absent && r.commit == "":
		return nil
	case e.absent:
		_ = writeFile(r.cache.absence(r.commit, name), "") // a cache that is read-only still serves
		return nil
	case r.commit == "":
		return errors.New("the server names no commit, so check that HF_ENDPOINT is a hub")
	case r.knows(name):
		return nil
	}
	unlock, err := r.cache.lock(ctx, e.etag)
	if err != nil {
		return err
	}
	if unlock != nil {
		defer unlock() //nolint:errcheck // the end of the process unlocks too
	}
	if r.knows(name) {
		return nil // another process was first
	}
	if !exists(r.cache.blob(e.etag)) {
		d := download{client: r.client, address: r.client.address(r.name, r.commit, name), entry: e, unlocked: unlock == nil}
		if err := d.saveAs(ctx, r.cache.blob(e.etag), newMeter(r.progress, r.name+"/"+name, e.size)); err != nil {
			return err
		}
	}
	return r.cache.link(e.etag, r.cache.snapshot(r.commit, name))
}
