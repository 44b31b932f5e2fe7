// Package reprise compiles computation graphs and runs them.
//
// Write a model as plain Go, loops included, with packages graph and nodes, and
// differentiate it with package autodiff. [Compile] turns the graph into a
// [Program]: it finds what repeats, compiles that once, and plans all memory ahead.
// A [Func] does the same for inputs whose shapes vary. To train a model, start
// with packages nn and train.
//
//	g := graph.New()
//	x := g.Input("x", array.Float64)
//	slope := autodiff.Grad(nodes.Mul(x, x), x)
//	program, err := reprise.Compile(slope, reprise.Options{})
//	...
//	out, err := program.Run(ctx, array.Map{"x": array.Scalar(5.0)}) // out[0] holds 10
//
// Programs and Funcs are safe to share between goroutines. A run either
// succeeds and assigns all its variables at one moment, or fails and changes
// none. On one kind of CPU the same inputs give the same bits at any number of
// threads.
//
// These docs and the messages use a few words of their own. A run is one execution
// of a program, and its arena is the memory for its temporary values. A body is the
// inside of a loop or of a repeated part, and a turn is one iteration of a loop.
// docs/glossary.md has the rest.
//
// In every package of this module, a later release may add fields to a struct
// and values to an enumeration. So name the fields in a literal, and give a
// switch a default. A zero field keeps the behaviour from before it was added.
package reprise
