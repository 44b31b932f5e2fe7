// Package graph describes computations. A [Graph] holds nodes, and each [Node] is
// the result of an [Op] on other nodes. A node has a type and a shape as soon as it
// is built, but no value until the graph is compiled and run. A [Variable], such as
// a weight, keeps its value from run to run.
//
// Building never panics and returns no errors. A mistake, such as shapes that do
// not match, is called a fault. The graph keeps the first one, and every later op
// returns an invalid node. Compiling returns that fault as an [*Error], with the
// user's file and line.
//
// One goroutine at a time may build a graph. Variables are safe to share.
//
// # Building a model
//
// A model needs only [New], [Graph.Input], [Graph.Const], [Variable] with
// [Graph.Read] and [Graph.Assign], and the functions of package nodes:
//
//	g := graph.New()
//	y := nodes.MatMul(g.Input("x", array.Float32, 8, 3), g.Read(weight))
//
// # Writing an op
//
// An [Op] is registered once, as the built-in ones are, and then given to [Apply]:
//
//	var atan = graph.Register(graph.Op{Name: "mypackage.atan", Shape: shape, Forward: forward, Backward: backward})
//
//	func Atan(x *graph.Node) *graph.Node { return graph.Apply(atan, nil, x) }
//
// The example of [Register] has the three rules. A Forward reads and writes
// memory through [Data], and may use [Parallel], [Scratch] and [Product]. A
// builder refuses its arguments with [Fail]. Package optest checks the result.
//
// # Reading a graph
//
// A tool walks a graph with [Ancestors], from its outputs, its
// [Graph.Assignments] and its [Graph.Effects]. Which ops a function of package
// nodes builds may differ from release to release.
package graph
