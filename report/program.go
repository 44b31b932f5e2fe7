package report

import (
	"fmt"
	"strings"
	"time"

	"github.com/reprise-ml/reprise/internal/files/runlog"
)

// These bound what is shown of one program.
const (
	maxOps   = 14
	maxSteps = 400 // of one body
	maxDepth = 16
	maxItems = 5000
)

// A program is one compiled part of a step, as the template shows it.
type program struct {
	Name, Summary, Total string
	Ops                  []opTime
	Flow                 []item
}

// opTime has its figures per run.
type opTime struct {
	Name, Calls, Millis, Share string
	Bar                        int // percent of the longest
}

// An item is a step in the outlined graph: an op, a body, or a link to a body
// that has been drawn already.
type item struct {
	Name, Note string
	Times      int // if more than once
	Anchor     string
	Inside     []item
}

func describe(number int, p runlog.Program) program {
	described := program{Name: p.Name, Summary: p.Summary}
	described.Ops, described.Total = opTimes(p.Profile, max(p.Runs, 1))
	o := outliner{prefix: fmt.Sprintf("p%d-", number), bodies: p.Bodies, index: map[string]int{}, drawn: map[int]bool{0: true}}
	for i, body := range p.Bodies {
		o.index[body.Name] = i
	}
	if len(p.Bodies) > 0 {
		described.Flow = o.flow(p.Bodies[0], 0)
	}
	return described
}

// opTimes takes a profile that has the longest first.
func opTimes(profile []runlog.OpTime, runs int) (ops []opTime, total string) {
	var sum, longest time.Duration
	var shown []runlog.OpTime
	for i, op := range profile {
		if sum += op.Time; i < maxOps {
			shown = append(shown, op)
		} else {
			rest := &shown[maxOps-1]
			*rest = runlog.OpTime{Op: fmt.Sprintf("%d others", i-maxOps+2), Calls: rest.Calls + op.Calls, Time: rest.Time + op.Time}
		}
		longest = max(longest, shown[len(shown)-1].Time)
	}
	millis := func(d time.Duration) float64 { return 1e3 * d.Seconds() / float64(runs) }
	for _, op := range shown {
		ops = append(ops, opTime{
			Name:   op.Op,
			Calls:  number(float64(op.Calls) / float64(runs)),
			Millis: fmt.Sprintf("%.3f", millis(op.Time)),
			Share:  fmt.Sprintf("%.1f", 100*float64(op.Time)/float64(max(sum, 1))),
			Bar:    int(100 * float64(op.Time) / float64(max(longest, 1))),
		})
	}
	return ops, number(millis(sum))
}

// An outliner draws each body once, inside its first caller.
type outliner struct {
	prefix string
	bodies []runlog.Body
	index  map[string]int
	drawn  map[int]bool
	items  int
}

func (o *outliner) flow(body runlog.Body, depth int) []item {
	var items []item
	for i, step := range body.Steps {
		if len(items) >= maxSteps || o.items >= maxItems || depth >= maxDepth {
			return append(items, item{Name: fmt.Sprintf("… %d more", len(body.Steps)-i)})
		}
		o.items++
		switch {
		case step.Else != "":
			items = append(items, o.call(step, "if true", step.Body, depth), o.call(step, "else", step.Else, depth))
		case step.Body != "":
			items = append(items, o.call(step, step.Op, step.Body, depth))
		default:
			items = appendOp(items, step)
		}
	}
	return items
}

// appendOp merges an op with the one before it, if they are alike.
func appendOp(items []item, step runlog.Step) []item {
	op := item{Name: step.Op, Note: step.Type, Times: repeats(step.Turns)}
	if n := len(items); n > 0 && items[n-1].Anchor == "" && items[n-1].Name == op.Name {
		last := &items[n-1]
		if last.Times = max(last.Times, 1) + max(op.Times, 1); !strings.Contains(last.Note, op.Note) {
			last.Note += ", " + op.Note
		}
		return items
	}
	return append(items, op)
}

func repeats(turns int) int {
	if turns > 1 {
		return turns
	}
	return 0
}

func (o *outliner) call(step runlog.Step, how, name string, depth int) item {
	i, known := o.index[name]
	if !known {
		return item{Name: how + ": " + name}
	}
	body := o.bodies[i]
	call := item{Name: how + ": " + name, Note: body.Scope, Times: repeats(step.Turns), Anchor: fmt.Sprint(o.prefix, i)}
	if !o.drawn[i] {
		o.drawn[i] = true
		call.Inside = o.flow(body, depth+1)
	}
	return call
}
