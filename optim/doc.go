// Package optim turns gradients into updates of variables.
//
// An [Optimizer] is a plain value that describes an update rule, such as
// AdamW{LR: 1e-3}. A zero field takes PyTorch's default, and each built-in rule
// follows PyTorch step for step. [New] binds a rule to a model's variables and
// holds its state; the [Updater] then adds the update to any number of graphs.
//
// Package train does that for you. In a loop of your own:
//
//	updater, err := optim.New(model, optim.AdamW{LR: 1e-3}, optim.Options{})
//	step := reprise.NewFunc(func(in graph.Inputs) []*graph.Node {
//		return []*graph.Node{updater.Minimize(loss(in))}
//	}, reprise.FuncOptions{Mode: graph.Training})
//	mean, err := step.Run(ctx, batch.Arrays) // one step
//
// The step count and the learning rate are read at run time, so one compiled
// program serves a whole schedule. A run that fails changes nothing.
package optim
