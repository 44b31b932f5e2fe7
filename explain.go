package reprise

import (
	"bufio"
	"fmt"
	"io"
	"log/slog"
	"path/filepath"
	"slices"
	"sync"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/internal/compile"
	"github.com/reprise-ml/reprise/internal/compile/loops"
	"github.com/reprise-ml/reprise/internal/files/dot"
	"github.com/reprise-ml/reprise/internal/room"
)

// shownAtPeak bounds the list of what is live.
const shownAtPeak = 12

// WriteReport describes p for a person: its figures, why a loop was not rolled or
// batched, the schedule of each body, and the largest values that are live at the peak.
func (p *Program) WriteReport(w io.Writer) error {
	out := bufio.NewWriter(w)
	fmt.Fprintln(out, p.Stats())
	if len(p.remarks) > 0 {
		fmt.Fprintln(out, "\nnot rolled or not batched:")
	}
	for _, remark := range p.remarks {
		fmt.Fprintf(out, "  %v\n", remark)
	}
	for _, body := range p.Bodies() {
		fmt.Fprintf(out, "\n%s, run %d×:\n", body.title(), body.Calls)
		for i, step := range body.Steps {
			fmt.Fprintf(out, "%5d  %v\n", i, step)
		}
	}
	peak := p.code.Listing().Peak
	fmt.Fprintf(out, "\nat the peak, step %d of main, %s are live:\n", peak.Step, room.Format(peak.Bytes))
	for _, live := range peak.Live[:min(len(peak.Live), shownAtPeak)] {
		fmt.Fprintf(out, "%10s  %s\n", room.Format(live.Bytes), describeBuffer(live))
	}
	if rest := len(peak.Live) - shownAtPeak; rest > 0 {
		fmt.Fprintf(out, "%10s  and %d smaller values\n", "", rest)
	}
	return errors.Wrap(out.Flush(), "writing the report")
}

// warned holds the lines that the logger has been told of. A Func compiles one loop for many shapes.
var warned sync.Map

// warnIfSpelledOut tells the logger of a loop that has made p large.
func (p *Program) warnIfSpelledOut() {
	const large = 2000
	i := slices.IndexFunc(p.remarks, func(r loops.Remark) bool { return r.Ops >= large })
	if i < 0 {
		return
	}
	remark := p.remarks[i]
	if _, told := warned.LoadOrStore(remark.Line, true); !told {
		slog.Warn("reprise: a loop makes the program large", "ops", remark.Ops, "why", remark.String())
	}
}

func describeBuffer(b compile.Buffer) string {
	text := b.Node.String()
	if b.IsFrame {
		text = "working memory of a " + b.Node.Op().Name
	}
	if origin := b.Node.Origin(); origin != nil {
		text += " in the gradient of " + origin.Name
	}
	if scope := b.Node.Scope(); scope != "" {
		text += " in " + scope
	}
	if file, line := b.Node.Source(); file != "" {
		text += fmt.Sprintf(" (%s:%d)", filepath.Base(file), line)
	}
	return text
}

// WriteDOT draws p in Graphviz's language, with each body shown once.
func (p *Program) WriteDOT(w io.Writer) error {
	out := bufio.NewWriter(w)
	fmt.Fprintln(out, "digraph program {\n\tcompound=true\n\tnode [shape=box]")
	bodies := p.Bodies()
	index := map[string]int{}
	for b, body := range bodies {
		fmt.Fprintf(out, "\tsubgraph cluster_%d {\n\t\tlabel=%s\n", b, dot.Label(body.title(), fmt.Sprintf("run %d×", body.Calls)))
		for i, step := range body.Steps {
			fmt.Fprintf(out, "\t\ts%d_%d [label=%s]\n", b, i, dot.Label(step.String()))
			for _, used := range step.Uses {
				fmt.Fprintf(out, "\t\ts%d_%d -> s%d_%d\n", b, used, b, i)
			}
			index[body.Name] = b
		}
		fmt.Fprintln(out, "\t}")
	}
	for b, body := range bodies {
		for i, step := range body.Steps {
			for _, name := range []string{step.Body, step.Else} {
				if callee, ok := index[name]; ok {
					fmt.Fprintf(out, "\ts%d_%d -> s%d_0 [style=dashed lhead=cluster_%d]\n", b, i, callee, callee)
				}
			}
		}
	}
	fmt.Fprintln(out, "}")
	return errors.Wrap(out.Flush(), "writing the drawing")
}
