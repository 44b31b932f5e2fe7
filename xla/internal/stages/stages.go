// Package stages cuts a program around the ops that only the host can run.
package stages

import (
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/compile"
	"github.com/reprise-ml/reprise/internal/ir"
	"github.com/reprise-ml/reprise/internal/lists"
	"github.com/reprise-ml/reprise/internal/sealed"
	"github.com/reprise-ml/reprise/xla/internal/translate"
)

// Plan is a program as stages that take turns on the host and the device. The last is on the device. It gives
// every result that is no string, so that all that can fail has passed before it takes the variables' memory.
//
// The stages hand on values by number. The first are the program's leaves.
type Plan struct {
	Stages      []Stage
	Values      int
	Outputs     []int
	Assignments []Assignment
	// Cuts holds the nodes for which the device has to stop midway, or to leave a whole loop to the host.
	Cuts []*graph.Node
}

// Stage is a function from some values to others.
type Stage struct {
	OnHost       bool
	Region       *graph.Region
	Reads, Gives []int
}

// Assignment makes a value the next one of the variable behind a leaf.
type Assignment struct{ Leaf, Value int }

// Cut makes the plan of a program.
func Cut(p compile.Program) (Plan, error) {
	obstacles := translate.Obstacles{}
	whole, assigned, err := flatten(p, obstacles)
	if err != nil {
		return Plan{}, err
	}
	c := cutter{nodes: whole.Nodes(), leaves: len(p.Leaves), plan: Plan{Values: len(whole.Nodes())}}
	c.place(obstacles)

	// A result gets a number of its own, since one value may be several.
	var results, kept []*graph.Node
	var numbers, given []int
	for _, n := range whole.Results() {
		if n.DType() == array.String {
			kept, numbers = append(kept, n), append(numbers, n.ID())
			continue
		}
		results, numbers, given = append(results, n), append(numbers, c.plan.Values), append(given, c.plan.Values)
		c.plan.Values++
	}
	c.plan.Outputs = numbers[:p.Outputs]
	var replaced []*graph.Node
	for i, leaf := range assigned {
		c.plan.Assignments = append(c.plan.Assignments, Assignment{leaf, numbers[p.Outputs+i]})
		if c.nodes[leaf].DType() != array.String {
			replaced = append(replaced, c.nodes[leaf])
		}
	}

	c.wanted = make([]bool, len(c.nodes))
	for _, n := range kept {
		c.wanted[n.ID()] = true
	}
	if err := c.addStage(c.last, replaced, results, given); err != nil {
		return Plan{}, err
	}
	for turn := c.last - 1; turn >= 0; turn-- {
		if gives, busy := c.handedOn(turn); busy {
			if err := c.addStage(turn, nil, gives, lists.Map(gives, (*graph.Node).ID)); err != nil {
				return Plan{}, err
			}
		}
	}
	slices.Reverse(c.plan.Stages)
	return c.plan, nil
}

// A cutter makes the stages from the last to the first.
type cutter struct {
	nodes  []*graph.Node
	leaves int
	turns  []int // by node; the even ones are the host's
	last   int
	wanted []bool // by a stage that is made already
	plan   Plan
}

// anywhere is the turn of a node that rests on constants alone. Each stage that wants it builds it.
const anywhere = -1

// place runs the host's ops as early as it can, and the device's as late, which keeps most of a step in one piece.
func (c *cutter) place(obstacles translate.Obstacles) {
	c.turns = make([]int, len(c.nodes))
	onHost, needs := make([]bool, len(c.nodes)), make([][]*graph.Node, len(c.nodes))
	var effect []*graph.Node // the latest
	for _, n := range c.nodes[c.leaves:] {
		id := ir.ApplicationOf(n)
		if n.Index() > 0 {
			c.turns[n.ID()] = c.turns[id]
			continue
		}
		obstacle, turn := obstacles.Of(n), anywhere
		if needs[id] = n.Inputs(); n.HasEffect() {
			needs[id], effect, turn = slices.Concat(n.Inputs(), effect), []*graph.Node{n}, 0
		}
		for _, in := range needs[id] {
			turn = max(turn, c.turns[in.ID()])
		}
		switch onHost[id] = obstacle != nil; {
		case onHost[id]:
			if turn += turn & 1; obstacle != n && ir.HoldsRegions(n) {
				c.plan.Cuts = append(c.plan.Cuts, obstacle)
			}
		case turn != anywhere:
			turn |= 1
			for _, in := range n.Inputs() {
				if from := ir.ApplicationOf(in); onHost[from] && c.turns[from] > 0 {
					c.plan.Cuts = append(c.plan.Cuts, obstacles.Of(c.nodes[from]))
				}
			}
		}
		c.turns[id], c.last = turn, max(c.last, turn)
	}
	c.last |= 1

	latest := slices.Repeat([]int{c.last}, len(c.nodes))
	for _, n := range slices.Backward(c.nodes[c.leaves:]) {
		id := ir.ApplicationOf(n)
		if n.Index() > 0 || c.turns[id] == anywhere {
			continue
		}
		if !onHost[id] {
			for _, out := range n.Outputs() {
				c.turns[out.ID()] = (latest[id] - 1) | 1
			}
		}
		for _, in := range needs[id] {
			latest[ir.ApplicationOf(in)] = min(latest[ir.ApplicationOf(in)], c.turns[id])
		}
	}
}

// handedOn returns the nodes of a turn that later ones want, and whether the turn has any at all.
func (c *cutter) handedOn(turn int) (gives []*graph.Node, busy bool) {
	for _, n := range c.nodes[c.leaves:] {
		if c.turns[n.ID()] == turn {
			if busy = true; c.wanted[n.ID()] {
				gives = append(gives, n)
			}
		}
	}
	return gives, busy
}

// addStage makes the stage of a turn, which reads some nodes whether it needs them or not.
func (c *cutter) addStage(turn int, reads, results []*graph.Node, gives []int) error {
	own := func(n *graph.Node) bool {
		return n.ID() >= c.leaves && (c.turns[n.ID()] == turn || c.turns[n.ID()] == anywhere)
	}
	used := make([]bool, len(c.nodes))
	use := func(nodes []*graph.Node) {
		for _, n := range nodes {
			used[n.ID()] = true
		}
	}
	use(reads)
	use(results)
	var built, params []*graph.Node
	for _, n := range slices.Backward(c.nodes) {
		switch {
		case !own(n) && used[n.ID()]:
			params, c.wanted[n.ID()] = append(params, n), true
		case own(n) && n.Index() > 0:
			used[ir.ApplicationOf(n)] = used[ir.ApplicationOf(n)] || used[n.ID()]
		case own(n) && (used[n.ID()] || n.HasEffect()):
			built = append(built, n)
			use(n.Inputs())
		}
	}
	slices.Reverse(params)

	g, made := graph.New(), make([]*graph.Node, len(c.nodes))
	region, _ := g.Region(ir.TypesOf(params), func(args []*graph.Node) []*graph.Node {
		for i, param := range params {
			made[param.ID()] = args[i]
		}
		for _, n := range slices.Backward(built) {
			copy(made[n.ID():], sealed.Open(g).Copy(n, ir.LookUp(made, n.Inputs())...).Outputs())
		}
		return ir.LookUp(made, results)
	})
	c.plan.Stages = append(c.plan.Stages, Stage{turn%2 == 0, region, lists.Map(params, (*graph.Node).ID), gives})
	return errors.WithStack(g.Err())
}
