package train

import (
	"time"

	"github.com/reprise-ml/reprise/data"
	"github.com/reprise-ml/reprise/internal/files/runlog"
)

// state is where a run stands. With the variables, it decides all that follows.
// Checkpoints hold it as JSON, so a field may be added but never changed.
type state struct {
	Steps    int           `json:"steps"`
	Epochs   int           `json:"epochs"`
	Position data.Position `json:"position"` // after the last batch
	Through  float64       `json:"through"`  // the fraction done of the epoch under way

	Seed    uint64 `json:"seed"`
	Batches int64  `json:"batches"` // the counter of the random key

	GradNorm runlog.Number `json:"grad_norm"` // of the last step
	Epoch    totals        `json:"epoch"`     // over the latest epoch
	Window   totals        `json:"window"`    // since the last record in the log

	Validation  totals `json:"validation"`
	ValidatedAt int    `json:"validated_at"`
	Best        totals `json:"best"`
	BestAt      int    `json:"best_at"`
	Stale       int    `json:"stale"` // validations since the best

	// Trainable has the variables that were frozen or unfrozen during the run, as they now are.
	Trainable map[string]bool `json:"trainable,omitempty"`

	Elapsed  time.Duration `json:"elapsed_ns"`
	LogBytes int64         `json:"log_bytes"`
}

func (s *state) betweenEpochs() bool { return s.Steps == 0 || s.Position.Sweep() < s.Epochs }

// due reports whether the last step ends a period of n steps, or with n = 0 an epoch.
func (s *state) due(n int) bool {
	if n == 0 {
		return s.Steps > 0 && s.betweenEpochs()
	}
	return s.Steps > 0 && s.Steps%n == 0
}
