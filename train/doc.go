// Package train fits models to data, and saves, loads, evaluates and applies them.
//
// [Fit] keeps these promises:
//
//   - A loss or a metric is a sum and a weight. They are added up over batches
//     and ranks and divided once, so uneven batches count as they should.
//   - A step happens whole or not at all. One that fails, or whose loss or
//     gradient is not finite, leaves every variable as it was.
//   - With a [Config.Dir], a run that is stopped or killed at any moment and
//     started again ends with the same bits as one that never stopped.
//   - With a [Config.Cluster], all ranks take the same steps and the same
//     decisions, and if one fails, all return an error.
package train
