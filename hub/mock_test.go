package hub

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"
)

var (
	newCommit = strings.Repeat("a", 40)
	oldCommit = strings.Repeat("b", 40)
	weights   = strings.Repeat("0123456789", 1000)
)

func etagOf(content string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(content))) }

// A mockHub has the model org/model, and is the endpoint while a test runs.
type mockHub struct {
	*httptest.Server
	home string

	mutex     sync.Mutex
	requests  []*http.Request
	intercept func(w http.ResponseWriter, r *http.Request) (answered bool)
}

func newMockHub(t *testing.T) *mockHub {
	m := &mockHub{home: t.TempDir()}
	m.Server = httptest.NewServer(m)
	t.Cleanup(m.Close)
	for _, setting := range os.Environ() {
		if name, _, _ := strings.Cut(setting, "="); strings.HasPrefix(name, "HF_") || strings.HasPrefix(name, "HUGGING") || name == "TRANSFORMERS_OFFLINE" {
			t.Setenv(name, "")
		}
	}
	t.Setenv("HF_HOME", m.home)
	t.Setenv("HF_ENDPOINT", m.URL)
	usual := firstPause
	firstPause = time.Millisecond
	t.Cleanup(func() { firstPause = usual })
	return m
}

func (m *mockHub) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	m.mutex.Lock()
	m.requests = append(m.requests, r)
	intercept := m.intercept
	m.mutex.Unlock()
	if intercept != nil && intercept(w, r) {
		return
	}
	refuse := func(status int, code string) {
		w.Header().Set("X-Error-Code", code)
		w.WriteHeader(status)
	}
	rest, known := strings.CutPrefix(r.URL.EscapedPath(), "/org/model/resolve/")
	if !known {
		refuse(http.StatusUnauthorized, "RepoNotFound")
		return
	}
	revision, name, _ := strings.Cut(rest, "/")
	commit := map[string]string{"main": newCommit, newCommit: newCommit, "refs%2Fpr%2F1": oldCommit, oldCommit: oldCommit}[revision]
	if commit == "" {
		refuse(http.StatusNotFound, "RevisionNotFound")
		return
	}
	w.Header().Set("X-Repo-Commit", commit)
	content, ok := map[string]string{"config.json": commit, "weights": weights, "sub/a%20%23b": "nested", "empty": ""}[name]
	if !ok {
		refuse(http.StatusNotFound, "EntryNotFound")
		return
	}
	w.Header().Set("Etag", `"`+etagOf(content)+`"`)
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader([]byte(content)))
}

func (m *mockHub) answer(intercept func(w http.ResponseWriter, r *http.Request) bool) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.intercept = intercept
}

// downloads returns a header of each GET so far.
func (m *mockHub) downloads(header string) (values []string) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	for _, r := range m.requests {
		if r.Method == http.MethodGet {
			values = append(values, r.Header.Get(header))
		}
	}
	return values
}

func (m *mockHub) cached(parts ...string) string {
	return filepath.Join(m.home, "hub", "models--org--model", filepath.Join(parts...))
}
