package train_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/internal/lease"
	"github.com/reprise-ml/reprise/internal/sealed"
	"github.com/reprise-ml/reprise/train"
)

var errLost = errors.New("the device is gone")

// lost is a device that has failed, and any array on it.
type lost struct{}

func (lost) Upload(*array.Array) (lease.Remote, error) { return nil, errLost }
func (lost) Fetch(*array.Array) error                  { return errLost }
func (lost) Release()                                  {}

func TestWeightsThatADeviceHasLostGiveAnErrorAndKeepTheCheckpoint(t *testing.T) {
	model, cfg := newPoint(0), plain()
	cfg.Dir, cfg.SaveEvery = t.TempDir(), 2
	var before []string
	cfg.OnStep = func(p train.Progress) error {
		if p.Steps == 3 {
			before = checkpoints(cfg.Dir)
			sealed.Open(model.W).Replace(lost{}, lost{})
		}
		return nil
	}
	_, err := train.Fit(t.Context(), model, model.loss, rowsOf(1, 1, 2, 3, 4, 5), cfg)
	if !errors.Is(err, errLost) || !strings.Contains(err.Error(), "step 4") {
		t.Errorf("got %v, want the device's error at step 4", err)
	}
	if after := checkpoints(cfg.Dir); len(after) != 1 || !slices.Equal(after, before) {
		t.Errorf("the checkpoints %q became %q", before, after)
	}
}
