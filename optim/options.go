package optim

import (
	"strings"

	"github.com/reprise-ml/reprise/internal/sealed"
	"github.com/reprise-ml/reprise/nn"
)

// Options are the settings that apply to any optimizer.
type Options struct {
	_ sealed.Growable

	// Schedule scales every learning rate. Nil keeps them constant.
	Schedule Schedule

	// ClipNorm, if positive, scales the gradients down so that their joint
	// Euclidean norm is at most this.
	ClipNorm float64

	// Groups give some variables another optimizer. A variable goes to the
	// first group that matches it, and a group that gets none is an error.
	Groups []Group

	// Others lists the other models that the loss may read, such as the critic
	// of a generator. Their variables are left to other updaters.
	Others []any
}

func (o Options) others() (all nn.Vars, _ error) {
	for i, model := range o.Others {
		vars, err := nn.Variables(model)
		if err != nil {
			return nil, here.Wrapf(err, "Options.Others[%d]", i)
		}
		all = append(all, vars...)
	}
	return all, nil
}

// Group is a set of variables with an optimizer of its own.
type Group struct {
	_ sealed.Growable

	Match     func(v nn.Var) bool
	Optimizer Optimizer
}

// Under matches the variables at or below a path, such as "encoder" or "blocks.0".
func Under(path string) func(nn.Var) bool {
	return func(v nn.Var) bool {
		for _, name := range v.Names() {
			if name == path || strings.HasPrefix(name, path+".") {
				return true
			}
		}
		return false
	}
}
