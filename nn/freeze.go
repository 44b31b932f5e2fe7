package nn

import "github.com/reprise-ml/reprise/graph"

// Freeze keeps optimizers from updating the variables of a model, or of any part
// of one. train.Fit and a reprise.Func obey from their next step on. A
// reprise.Program stays as it was compiled.
func Freeze(part any) error { return setTrainable(part, false) }

// Unfreeze undoes [Freeze]. Buffers stay as they are.
func Unfreeze(part any) error { return setTrainable(part, true) }

func setTrainable(part any, trainable bool) error {
	return walk(part, false, func(at place, v *graph.Variable) (*graph.Variable, error) {
		if at.kind == Parameter {
			v.SetTrainable(trainable)
		}
		return v, nil
	})
}
