package compile

import (
	"context"
	"fmt"
	"time"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/ir"
)

// A Backend turns a program that knows no device into something that runs. It
// keeps its layouts, its packing and its fusion to itself.
type Backend interface {
	// Build may run passes of its own first, through c.
	Build(c *Compiler, p Program) (Executable, error)
}

// An Executable may run on many goroutines at once.
type Executable interface {
	// Run computes the outputs, and then assigns the variables. After an error no variable has changed.
	Run(ctx context.Context, inputs array.Map, outputs []*array.Array) error
	// Fits returns the error of every run, if none could fit in memory.
	Fits() error
	// ArenaBytes returns the working memory of one run.
	ArenaBytes() int
	// Listing describes the code.
	Listing() Listing
	// Times returns, by the name of the steps, what Options.Profile has measured so far.
	Times() map[string]Time
}

// ErrNotFinite is the cause of the error for a NaN or an infinity under Options.CheckFinite.
var ErrNotFinite = errors.New("a value is not finite")

// Program is what a back end is given: a region whose first results are the
// outputs. Its other results feed the Updates.
type Program struct {
	Mode    graph.Mode
	Main    *graph.Region
	Leaves  []*graph.Node // the input or variable behind each parameter
	Outputs int
	Updates []Update
}

// MaxUpdateOps bounds the body of an Update.
const MaxUpdateOps = 40

// Update assigns variables once nothing can fail any more.
type Update struct {
	// Body is infallible elementwise ops of the variables' shape, with a
	// result per variable. If it is nil, the one operand is copied.
	Body *graph.Region
	// InPlace says that Body is instead one op that has a Validate, and that
	// changes a part of the variable, its first parameter. Several such updates
	// of one variable are carried out in their order.
	InPlace bool
	// Operands and Targets are indices into the results of the main region. A
	// target is the parameter that reads the variable.
	Operands, Targets []int
}

// Time is how often the steps of one name ran, and for how long in all.
type Time struct {
	Calls int
	Total time.Duration
}

// String prints the main region, and what each update does with its results.
func (p Program) String() string {
	text := ir.Text("main", p.Main)
	for _, u := range p.Updates {
		if name := fmt.Sprintf("update of results %v from %v", u.Targets, u.Operands); u.Body == nil {
			text += name + "\n"
		} else {
			text += ir.Text(name+" by ", u.Body)
		}
	}
	return text
}
