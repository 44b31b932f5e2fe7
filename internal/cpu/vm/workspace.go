package vm

import (
	"runtime"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/internal/compile"
	"github.com/reprise-ml/reprise/internal/parallel"
	"github.com/reprise-ml/reprise/internal/raw"
	"github.com/reprise-ml/reprise/internal/room"
)

// Workspaces lends working memory to the runs of any number of programs. It
// keeps as many pieces as there have been runs at once, up to a bound, each as
// large as its largest run. Unlike a sync.Pool, the collector does not empty it.
type Workspaces struct{ idle chan *workspace }

type workspace struct {
	arena  []byte
	worker *parallel.Worker // and its scratch memory
}

// NewWorkspaces returns a lender that holds nothing yet.
func NewWorkspaces() Workspaces { return Workspaces{make(chan *workspace, idleLimit())} }

func idleLimit() int { return 2 * runtime.GOMAXPROCS(0) }

func (ws Workspaces) take(bytes int) *workspace {
	var w *workspace
	select {
	case w = <-ws.idle:
	default:
		return &workspace{raw.Aligned(bytes), parallel.NewWorker()}
	}
	if len(w.arena) < bytes {
		// Shapes that creep upward should not each leave an arena to the collector.
		grown := max(bytes, len(w.arena)+len(w.arena)/8)
		w.arena = nil
		w.arena = raw.Aligned(grown)
	}
	return w
}

func (ws Workspaces) give(w *workspace) {
	select {
	case ws.idle <- w:
	default:
	}
}

// checkRoom refuses code whose run could never fit in memory, and blames its largest value.
func checkRoom(code *Code) error {
	bytes, largest := code.ArenaBytes(), compile.Buffer{}
	if live := code.Main().Peak.Live; len(live) > 0 {
		largest = live[0]
	}
	for _, leaf := range code.Leaves {
		bytes += leaf.Type().Bytes()
	}
	for _, t := range code.Outputs {
		bytes += t.Bytes()
	}
	err := room.Check(bytes)
	if err == nil || largest.Node == nil {
		return errors.WithMessage(err, "the program's inputs, variables and outputs do not fit")
	}
	what := "its value, " + largest.Node.Type().String() + ","
	if largest.IsFrame {
		what = "its working memory"
	}
	return largest.Node.Wrap(errors.WithMessagef(err, "%s takes %s; use a smaller batch or a MemoryBudget, since the run does not fit", what, room.Format(largest.Bytes)))
}
