package hub

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/pkg/errors"
)

// A client makes the requests to one hub.
type client struct{ settings }

// RoundTrip adds the token hop by hop. net/http would pass a header on to a subdomain or another port.
func (c client) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Header.Set("User-Agent", "reprise")
	request.Header.Set("Accept-Encoding", "identity") // sizes and ranges are those of the file
	if c.token != "" && request.URL.Scheme == c.endpoint.Scheme && strings.EqualFold(request.URL.Host, c.endpoint.Host) {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	return http.DefaultTransport.RoundTrip(request)
}

func (c client) address(model, revision, name string) string {
	file := url.URL{Path: name}
	return strings.TrimRight(c.endpoint.String(), "/") + "/" + model + "/resolve/" + url.PathEscape(revision) + "/" + file.EscapedPath()
}

// An entry is what the hub says of a file.
type entry struct {
	commit string // "" if the hub does not say
	absent bool
	etag   string
	size   int64 // -1 if the hub does not say
}

func (c client) describe(ctx context.Context, address string) (entry, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodHead, address, nil)
	if err != nil {
		return entry{}, errors.WithStack(err)
	}
	response, err := (&http.Client{Transport: c, Timeout: c.answerTimeout, CheckRedirect: stopAtStorage}).Do(request)
	if err != nil {
		return entry{}, errors.WithStack(err)
	}
	defer response.Body.Close()
	e := entry{commit: firstHeader(response, "X-Repo-Commit"), size: -1}
	if e.commit != "" && !commitHash.MatchString(e.commit) {
		return entry{}, errors.Errorf("the hub names the commit %q, which is no hash", e.commit)
	}
	if response.StatusCode >= http.StatusBadRequest {
		if e.absent = refusalOf(response).meansNoFile(); e.absent {
			return e, nil
		}
		return entry{}, refusalOf(response)
	}
	etag := cmp.Or(response.Header.Get("X-Linked-Etag"), response.Header.Get("Etag"))
	if e.etag = strings.Trim(strings.TrimPrefix(etag, "W/"), `"`); !blobName.MatchString(e.etag) {
		return entry{}, errors.Errorf("the hub gives the ETag %q, which cannot name a file in the cache", etag)
	}
	if size, err := strconv.ParseInt(firstHeader(response, "X-Linked-Size"), 10, 64); err == nil {
		e.size = size
	} else if response.StatusCode == http.StatusOK {
		e.size = response.ContentLength
	}
	return e, nil
}

// stopAtStorage follows the redirect of a renamed model, but not the one that describes a large
// file and points to where it is stored.
func stopAtStorage(next *http.Request, earlier []*http.Request) error {
	if next.Response.Header.Get("X-Linked-Etag") != "" {
		return http.ErrUseLastResponse
	}
	if len(earlier) >= 10 {
		return errors.New("too many redirects")
	}
	return nil
}

// firstHeader returns a header of the earliest answer that has it, in a chain of redirects.
func firstHeader(response *http.Response, key string) (value string) {
	for ; response != nil; response = response.Request.Response {
		value = cmp.Or(response.Header.Get(key), value)
	}
	return value
}

// firstPause doubles with each failure in a row.
var firstPause = 250 * time.Millisecond

// retry repeats an attempt that the network or a busy server has failed, until four in a row gain nothing.
func retry(ctx context.Context, attempt func() (gained bool, err error)) error {
	for failures := 0; ; failures++ {
		gained, err := attempt()
		if gained {
			failures = 0
		}
		if err == nil || failures == 3 || !mayPass(err) {
			return err
		}
		select {
		case <-ctx.Done():
			return errors.WithStack(ctx.Err())
		case <-time.After(firstPause << failures):
		}
	}
}

func mayPass(err error) bool {
	var refused refusal
	var ofNetwork *url.Error
	return errors.As(err, &refused) && refused.mayPass() || errors.As(err, &ofNetwork)
}
