package hub

import (
	"context"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/gofrs/flock"
	"github.com/pkg/errors"
)

func read(ctx context.Context, model string, options Options, name string) (string, error) {
	repo, err := Open(ctx, model, options)
	if err != nil {
		return "", err
	}
	data, err := fs.ReadFile(repo.FS(ctx), name)
	return string(data), err
}

func wantFile(t *testing.T, options Options, name, want string) {
	t.Helper()
	if got, err := read(t.Context(), "org/model", options, name); err != nil || got != want {
		t.Errorf("%s is %.20q, with the error %v; want %.20q", name, got, err, want)
	}
}

func wantError(t *testing.T, name, want string) error {
	t.Helper()
	_, err := read(t.Context(), "org/model", Options{}, name)
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("%s: got the error %v, want %q", name, err, want)
	}
	return err
}

func TestFillsThePythonClientsCache(t *testing.T) {
	m := newMockHub(t)
	var progress strings.Builder
	for range 2 {
		wantFile(t, Options{Progress: &progress}, "weights", weights)
	}
	if progress.String() != "downloading org/model/weights\n" || len(m.downloads("")) != 1 {
		t.Errorf("want one download, got %d and the progress %q", len(m.downloads("")), &progress)
	}
	wantFile(t, Options{}, "sub/a #b", "nested")
	wantFile(t, Options{}, "empty", "")
	if err := wantError(t, "none", "org/model has no file none"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("%v is not fs.ErrNotExist", err)
	}
	for path, want := range map[string]string{
		"refs/main": newCommit, "blobs/" + etagOf(weights): weights,
		"snapshots/" + newCommit + "/weights": weights, ".no_exist/" + newCommit + "/none": "",
	} {
		if got, err := os.ReadFile(m.cached(path)); err != nil || string(got) != want {
			t.Errorf("%s is %.20q, with the error %v", path, got, err)
		}
	}
}

func TestRevisions(t *testing.T) {
	newMockHub(t)
	for _, offline := range []string{"0", "1"} {
		t.Setenv("HF_HUB_OFFLINE", offline)
		for revision, want := range map[string]string{"": newCommit, "refs/pr/1": oldCommit, oldCommit: oldCommit} {
			wantFile(t, Options{Revision: revision}, "config.json", want)
		}
	}
}

func TestCachedModelWorksWithoutTheHub(t *testing.T) {
	for name, cutOff := range map[string]func(*testing.T, *mockHub){
		"offline": func(t *testing.T, m *mockHub) {
			t.Setenv("HF_HUB_OFFLINE", "yes")
			m.answer(func(http.ResponseWriter, *http.Request) bool { t.Error("the hub was asked"); return false })
		},
		"down": func(_ *testing.T, m *mockHub) { m.Close() },
		"failing": func(_ *testing.T, m *mockHub) {
			m.answer(func(w http.ResponseWriter, _ *http.Request) bool { w.WriteHeader(http.StatusBadGateway); return true })
		},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMockHub(t)
			wantFile(t, Options{}, "weights", weights)
			_ = wantError(t, "none", "has no file")
			cutOff(t, m)
			wantFile(t, Options{}, "weights", weights)
			if err := wantError(t, "none", "has no file"); errors.Is(err, ErrNotCached) {
				t.Errorf("the absence was not remembered: %v", err)
			}
			if err := wantError(t, "empty", "not in the cache"); !errors.Is(err, ErrNotCached) || !errors.Is(err, fs.ErrNotExist) {
				t.Errorf("%v is not both ErrNotCached and fs.ErrNotExist", err)
			}
		})
	}
}

func TestMirrorThatNamesNoCommitForAMissingFile(t *testing.T) {
	m := newMockHub(t)
	m.answer(func(w http.ResponseWriter, r *http.Request) bool {
		missing := strings.HasSuffix(r.URL.Path, ".json")
		if missing {
			w.WriteHeader(http.StatusNotFound)
		}
		return missing
	})
	_ = wantError(t, "config.json", "the hub has no model org/model at main, or none with a file config.json")
	wantFile(t, Options{}, "weights", weights)
}

// sendStart sends a part of the weights, under the length of the whole.
func sendStart(w http.ResponseWriter) {
	w.Header().Set("Content-Length", "10000")
	_, _ = io.WriteString(w, weights[:4000])
	_ = http.NewResponseController(w).Flush()
}

func TestResumes(t *testing.T) {
	for _, stalls := range []bool{false, true} {
		m := newMockHub(t)
		if stalls {
			t.Setenv("HF_HUB_DOWNLOAD_TIMEOUT", "0.5")
		}
		m.answer(func(w http.ResponseWriter, r *http.Request) bool {
			if r.Method != http.MethodGet || r.Header.Get("Range") != "" {
				return false
			}
			if sendStart(w); stalls {
				<-r.Context().Done()
			}
			return true
		})
		wantFile(t, Options{}, "weights", weights)
		if ranges := m.downloads("Range"); !slices.Contains(ranges, "bytes=4000-") {
			t.Errorf("asked for the ranges %q", ranges)
		}
	}
}

func TestFailedDownloadLeavesNoFileAndGoesOnLater(t *testing.T) {
	m := newMockHub(t)
	m.answer(func(w http.ResponseWriter, r *http.Request) bool {
		if r.Method == http.MethodGet {
			sendStart(w)
		}
		return r.Method == http.MethodGet
	})
	_ = wantError(t, "weights", "unexpected EOF")
	if exists(m.cached("snapshots", newCommit, "weights")) || exists(m.cached("blobs", etagOf(weights))) {
		t.Error("a partial file is in place")
	}
	m.answer(nil)
	wantFile(t, Options{}, "weights", weights)
	if ranges := m.downloads("Range"); ranges[len(ranges)-1] != "bytes=4000-" {
		t.Errorf("asked for the ranges %q", ranges)
	}
}

func TestRecoversFromAnyLeftover(t *testing.T) {
	for _, leftover := range []string{"wrong", weights, weights + "more"} {
		m := newMockHub(t)
		if err := writeFile(m.cached("blobs", etagOf(weights)+".incomplete"), leftover); err != nil {
			t.Fatal(err)
		}
		wantFile(t, Options{}, "weights", weights)
	}
}

func TestRefusesDamagedDownload(t *testing.T) {
	for content, want := range map[string]string{"x" + weights[1:]: "damaged", weights + "x": "10001 bytes came"} {
		m := newMockHub(t)
		m.answer(func(w http.ResponseWriter, r *http.Request) bool {
			if r.Method == http.MethodGet {
				_, _ = io.WriteString(w, content)
			}
			return r.Method == http.MethodGet
		})
		_ = wantError(t, "weights", want)
		if left, _ := os.ReadDir(m.cached("blobs")); len(left) > 0 {
			t.Errorf("%v is left", left)
		}
	}
}

func TestCancellationEndsADownload(t *testing.T) {
	m := newMockHub(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	m.answer(func(w http.ResponseWriter, r *http.Request) bool {
		if r.Method == http.MethodGet {
			sendStart(w)
			cancel()
			<-r.Context().Done()
		}
		return r.Method == http.MethodGet
	})
	if _, err := read(ctx, "org/model", Options{}, "weights"); !errors.Is(err, context.Canceled) {
		t.Errorf("got the error %v", err)
	}
}

func TestConcurrentReadersShareOneDownload(t *testing.T) {
	m := newMockHub(t)
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() { wantFile(t, Options{}, "weights", weights) })
	}
	if group.Wait(); len(m.downloads("")) != 1 {
		t.Errorf("%d downloads", len(m.downloads("")))
	}
}

func TestAFileSystemWithoutLocks(t *testing.T) {
	defer func(own func(*flock.Flock, context.Context, time.Duration) (bool, error)) { waitForLock = own }(waitForLock)
	waitForLock = func(*flock.Flock, context.Context, time.Duration) (bool, error) {
		return false, &fs.PathError{Op: "flock", Err: syscall.ENOSYS}
	}
	const readers = 4
	m := newMockHub(t)
	var group, started sync.WaitGroup
	started.Add(readers)
	m.answer(func(_ http.ResponseWriter, r *http.Request) bool {
		if r.Method == http.MethodGet { // All have opened their partial files before any gets a byte.
			started.Done()
			started.Wait()
		}
		return false
	})
	for range readers {
		group.Go(func() { wantFile(t, Options{}, "weights", weights) })
	}
	group.Wait()
	if blobs, err := os.ReadDir(m.cached("blobs")); len(blobs) != 1 || blobs[0].Name() != etagOf(weights) {
		t.Errorf("the blobs are %v, %v", blobs, err)
	}
}

func TestTokenGoesToTheHubOnly(t *testing.T) {
	m := newMockHub(t)
	if err := writeFile(filepath.Join(m.home, "token"), "made-up\n"); err != nil {
		t.Fatal(err)
	}
	storage := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			t.Error("another port got the token")
		}
		_, _ = io.WriteString(w, weights)
	}))
	defer storage.Close()
	m.answer(func(w http.ResponseWriter, r *http.Request) bool {
		w.Header().Set("X-Repo-Commit", newCommit)
		w.Header().Set("X-Linked-Etag", `"`+etagOf(weights)+`"`)
		w.Header().Set("X-Linked-Size", "10000")
		http.Redirect(w, r, storage.URL, http.StatusFound)
		return true
	})
	wantFile(t, Options{}, "weights", weights)
	if got := m.downloads("Authorization"); !slices.Equal(got, []string{"Bearer made-up"}) {
		t.Errorf("the hub got %q", got)
	}
}

func TestServerCannotChoosePaths(t *testing.T) {
	for header, want := range map[string]string{"X-Repo-Commit": "no hash", "X-Linked-Etag": "cannot name a file"} {
		m := newMockHub(t)
		m.answer(func(w http.ResponseWriter, _ *http.Request) bool {
			w.Header().Set(header, "../../outside")
			return true
		})
		_ = wantError(t, "weights", want)
		if written, _ := os.ReadDir(m.home); len(written) > 0 {
			t.Errorf("%v was written", written)
		}
	}
	newMockHub(t)
	for _, name := range []string{"../x", "/x", "a/../../x", `..\x`, ""} {
		_ = wantError(t, name, "not the name of a file inside a model")
	}
}

func TestFolder(t *testing.T) {
	folder := t.TempDir()
	if err := writeFile(filepath.Join(folder, "a", "b"), "text"); err != nil {
		t.Fatal(err)
	}
	if got, err := read(t.Context(), folder, Options{}, "a/b"); err != nil || got != "text" {
		t.Errorf("got %q and the error %v", got, err)
	}
	if _, err := read(t.Context(), folder, Options{}, "c"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got the error %v", err)
	}
}

func TestOpenNamesTheCause(t *testing.T) {
	m := newMockHub(t)
	for _, test := range []struct{ model, revision, want string }{
		{"org/other", "", "check the name, and set HF_TOKEN"},
		{"org/model", "v9", "no such revision"},
		{"org/model", "../v9", "not a branch"},
		{"./missing", "", "neither a folder nor a hub name"},
		{"hub.go", "", "is a file"},
		{m.home, "v9", "has no revision"},
	} {
		if _, err := Open(t.Context(), test.model, Options{Revision: test.revision}); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%+v: got the error %v", test, err)
		}
	}
	t.Setenv("HF_HUB_OFFLINE", "1")
	_ = wantError(t, "weights", "HF_HUB_OFFLINE is set")
}
