// Package train fits models to data, and saves, loads, evaluates and applies them.
//
//	loss := func(in graph.Inputs) nn.Loss {
//		return nn.MSE(model.Forward(in.Get("x")), in.Get("y"))
//	}
//	result, err := train.Fit(ctx, model, loss, reader, train.Config{Optimizer: optim.AdamW{}, Epochs: 5, Dir: "run"})
//
// [Fit] keeps these promises:
//
//   - The mean of a loss or a metric is over all rows or tokens, not over batches,
//     so a short or padded batch counts for no more than it holds.
//   - A step happens whole or not at all. One that fails, or whose loss or
//     gradient is not finite, leaves every variable as it was.
//   - With a [Config.Dir], a run that is stopped or killed at any moment and
//     started again ends with the same bits as one that never stopped.
//   - With a [Config.Cluster], all processes take the same steps and the same
//     decisions, and if one fails, all return an error.
//
// Models, checkpoints and logs carry a format version. A release opens those of every
// earlier one, and refuses a newer version with an error that matches
// errors.ErrUnsupported.
package train
