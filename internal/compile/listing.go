package compile

import (
	"fmt"
	"strings"

	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/lists"
)

// A Listing describes an Executable to people.
type Listing struct {
	Target string // the instruction set or the device
	// Bodies starts with the main one, which ends with the updates. A body comes after all its callers.
	Bodies [][]Step
	Peak   Peak
}

// Step is one instruction.
type Step struct {
	Name    string
	Detail  string      // what a fused step does, a line for each part
	Node    *graph.Node // where it comes from; nil for an update
	Outputs []graph.Type
	Uses    []int // the earlier steps whose outputs it reads
	Bodies  []int // what a call or a loop runs, or the two branches
	Turns   int   // of a loop, or the variables that an update goes through
}

// Peak is what the main body holds when it holds the most.
type Peak struct {
	Step  int
	Bytes int
	Live  []Buffer // the largest first
}

// Buffer is a piece of the arena, and the node that it was set aside for.
type Buffer struct {
	Node    *graph.Node
	Bytes   int
	IsFrame bool // it holds the working memory of the node's regions, not its value
}

// String gives a line to each step, with the numbers of those that it reads after an arrow.
func (l Listing) String() string {
	var text strings.Builder
	for b, body := range l.Bodies {
		fmt.Fprintf(&text, "body %d:\n", b)
		for i, step := range body {
			fmt.Fprintf(&text, "  %d: %s", i, step.Name)
			for _, callee := range step.Bodies {
				fmt.Fprintf(&text, " (body %d)", callee)
			}
			if step.Turns > 1 {
				fmt.Fprintf(&text, " ×%d", step.Turns)
			}
			fmt.Fprint(&text, " ", strings.Join(lists.Map(step.Outputs, graph.Type.String), ", "))
			if len(step.Uses) > 0 {
				fmt.Fprint(&text, " ← ", strings.Trim(fmt.Sprint(step.Uses), "[]"))
			}
			text.WriteByte('\n')
			for line := range strings.Lines(step.Detail) {
				text.WriteString("       " + line)
			}
		}
	}
	fmt.Fprintf(&text, "peak: %d bytes\n", l.Peak.Bytes)
	return text.String()
}
