// Package vm runs compiled programs. Code is immutable and shared; everything
// that a run changes lives in a machine, which one goroutine uses at a time.
package vm

import (
	"fmt"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/compile"
	"github.com/reprise-ml/reprise/internal/kernel/strided"
)

// A body reaches memory through slots: its parts of the two arenas, then its
// parameters, its results and its constants. Calls pass only these pointers.
const (
	ArenaSlot = iota
	StringSlot
	FirstParamSlot
)

// Ref is an address: a number of bytes past a slot's pointer.
type Ref struct{ Slot, Offset int }

// Body is the code of one region.
type Body struct {
	Index           int // in Code.Bodies
	Params, Results int
	Constants       []*array.Array
	Instrs          []Instr
	Frame           [2]int // bytes in each arena, the frames of inner regions included
	Peak            compile.Peak
}

// ResultSlot returns the slot of result i.
func (b *Body) ResultSlot(i int) int { return FirstParamSlot + b.Params + i }

// Instr is one step of a body: a kernel, or a region.
type Instr struct {
	Name   string
	Detail fmt.Stringer // what a fused kernel does, or nil
	Node   *graph.Node  // what an error is blamed on
	Uses   []int        // the earlier instructions whose outputs it reads

	In, Out []graph.View // without data
	Refs    []Ref        // the addresses of In, then Out

	Run    func(*graph.Call) error
	Effect bool // it acts on the world

	// Bodies holds what a call or loop runs, or the two branches that operand 0 chooses between.
	Bodies []*Body
	Frame  [2]Ref
	Loop   *Loop
}

// Loop tells how the operands of an instruction feed the turns of its body.
// They are in the order that attr.Loop describes.
type Loop struct {
	Turns   int
	While   bool // whether it runs, in place of Turns, for as long as carry 0 is true
	Reverse bool
	Carries []Carry
	Sliced  []int // the bytes from one row to the next
	Tabled  int
	Stacked []int // likewise
}

// Carry tells where a carried value lives between turns.
type Carry struct {
	Copy *strided.Plan
	// Spare is the output that alternates with the carry's own, or 0 if one
	// place serves: the body updates it in place, or Follows is set.
	Spare int
	// Follows is the stacked result that holds the same value, or 0.
	Follows int
}

// Update is a kernel of the commit. It runs once per row of Table, which holds
// addresses in the slots of the main body.
type Update struct {
	Instr
	Table [][]Ref
}

// Code is a whole program.
type Code struct {
	Bodies  []*Body       // the last is the main one
	Leaves  []*graph.Node // the input or variable behind each parameter of the main body
	Outputs []graph.Type
	Assigns []*graph.Variable
	Commit  []Update
}

// Main returns the body that a run starts in.
func (c *Code) Main() *Body { return c.Bodies[len(c.Bodies)-1] }

// ArenaBytes returns the working memory of one run.
func (c *Code) ArenaBytes() int { return c.Main().Frame[ArenaSlot] + c.Main().Frame[StringSlot] }
