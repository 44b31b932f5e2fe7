// Package hub finds the files of a model, in a folder or on the Hugging Face hub.
//
// Downloads go to the cache of the Python client, huggingface_hub, in its layout and under its
// locks, so that each finds what the other has fetched. The client's settings apply: HF_HOME,
// HF_HUB_CACHE, HF_ENDPOINT, HF_TOKEN, HF_TOKEN_PATH, HF_HUB_OFFLINE, HF_HUB_ETAG_TIMEOUT,
// HF_HUB_DOWNLOAD_TIMEOUT and HF_HUB_DISABLE_PROGRESS_BARS.
//
// All files of a [Repo] are of one commit. A file appears under its name only when it is whole, and
// a download that was cut short goes on where it stopped. The token is sent to the endpoint's own
// scheme, host and port, and nowhere else. No name from a server leads out of the cache.
package hub

import (
	"cmp"
	"context"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/internal/files/finder"
	"github.com/reprise-ml/reprise/internal/sealed"
)

// Options are the options of [Open].
type Options struct {
	_ sealed.Growable
	// Revision is a branch, a tag or the full hash of a commit. The default is "main". A folder has none.
	Revision string
	// Progress is told of each download, with a bar if it is a terminal. Nil is silent.
	Progress io.Writer
}

// ErrNotCached marks a file that the cache knows nothing of, when the hub cannot be asked. As in
// transformers, such a file counts as absent, so the error also matches [fs.ErrNotExist].
var ErrNotCached = errors.New("not in the cache")

// A Repo is the files of one model. It is safe for concurrent use.
type Repo struct {
	folder string
	remote *remote // nil for a folder
}

var modelName = regexp.MustCompile(`^(\w[\w.-]*/)?\w[\w.-]*$`)

// Open returns the model in the folder of that name if there is one, and otherwise the one that the
// hub has under it, such as "openai-community/gpt2". It asks the hub which commit the revision
// means, and takes the cached one if the hub does not tell.
func Open(ctx context.Context, nameOrFolder string, options Options) (*Repo, error) {
	info, err := os.Stat(nameOrFolder)
	switch {
	case err == nil && !info.IsDir():
		return nil, errors.Errorf("%s is a file: give the model's folder, or its name on the hub", nameOrFolder)
	case err == nil && options.Revision != "":
		return nil, errors.Errorf("%s is a folder, which has no revision %q", nameOrFolder, options.Revision)
	case err == nil:
		return &Repo{folder: nameOrFolder}, nil
	case !modelName.MatchString(nameOrFolder) || strings.Contains(nameOrFolder, "--") || strings.Contains(nameOrFolder, ".."):
		return nil, errors.Wrapf(err, "%q is neither a folder nor a hub name such as openai-community/gpt2", nameOrFolder)
	}
	r, err := openRemote(ctx, nameOrFolder, cmp.Or(options.Revision, "main"), options.Progress)
	if err != nil {
		return nil, err
	}
	return &Repo{remote: r}, nil
}

// File returns the path of one of the model's files, such as "1_Pooling/config.json", and downloads
// it first if need be. The error matches [fs.ErrNotExist] if the model has no such file. The path
// may lead into the shared cache, so do not write to it.
func (r *Repo) File(ctx context.Context, name string) (string, error) {
	if !staysInside(name) {
		return "", errors.Errorf("%q is not the name of a file inside a model", name)
	}
	if r.remote != nil {
		return r.remote.file(ctx, name)
	}
	path := filepath.Join(r.folder, filepath.FromSlash(name))
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return "", absentf(nil, "the folder %s has no file %s", r.folder, name)
	} else if err != nil {
		return "", errors.WithStack(err)
	}
	return path, nil
}

// FS returns a file system that opens files through [Repo.File]. It does not list folders.
func (r *Repo) FS(ctx context.Context) fs.FS {
	return finder.FS(func(name string) (string, error) { return r.File(ctx, name) })
}

// staysInside reports whether a name, joined to a folder, is below it on every system.
func staysInside(name string) bool {
	return fs.ValidPath(name) && name != "." && filepath.IsLocal(name) && !strings.ContainsAny(name, "\\\x00")
}
