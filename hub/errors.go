package hub

import (
	"fmt"
	"io/fs"
	"net/http"

	"github.com/pkg/errors"
)

// An absentError matches fs.ErrNotExist without having its words.
type absentError struct {
	message string
	kind    error
}

func absentf(kind error, format string, args ...any) error {
	return errors.WithStack(absentError{fmt.Sprintf(format, args...), kind})
}

func (e absentError) Error() string        { return e.message }
func (e absentError) Is(target error) bool { return target == fs.ErrNotExist || target == e.kind }

// A refusal is an answer other than the file.
type refusal struct {
	status int
	code   string // the hub's own word for the cause, which mirrors may leave out
}

func refusalOf(response *http.Response) refusal {
	return refusal{response.StatusCode, response.Header.Get("X-Error-Code")}
}

func (e refusal) Error() string {
	answer := fmt.Sprintf("the hub answers %d %s", e.status, http.StatusText(e.status))
	switch {
	case e.code == "RevisionNotFound":
		return answer + ": the model has no such revision"
	case e.code == "GatedRepo":
		return answer + ": the model is gated, so accept its terms on the hub and set HF_TOKEN"
	case e.code == "RepoNotFound", e.status == http.StatusUnauthorized, e.status == http.StatusForbidden:
		return answer + ": check the name, and set HF_TOKEN if the model is private or gated"
	}
	return answer
}

func (e refusal) meansNoFile() bool {
	return e.status == http.StatusNotFound && (e.code == "" || e.code == "EntryNotFound")
}

func (e refusal) mayPass() bool {
	return e.status >= http.StatusInternalServerError || e.status == http.StatusTooManyRequests
}
