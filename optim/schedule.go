package optim

import (
	"math"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
)

// Schedule returns the factor on the learning rate once the given number of
// steps is done. It must depend on nothing else, so that a resumed run repeats.
// A factor that is negative or not finite fails the step.
type Schedule func(step int) float64

// Warmup rises linearly from 1/steps to 1 over steps steps, and then starts the
// schedule next, which may be nil.
func Warmup(steps int, next Schedule) Schedule {
	return func(step int) float64 {
		switch {
		case steps < 0:
			return math.NaN()
		case step < steps:
			return float64(step+1) / float64(steps)
		case next == nil:
			return 1
		}
		return next(step - steps)
	}
}

// Cosine falls from 1 to floor along half a cosine wave of steps steps, and stays there.
func Cosine(steps int, floor float64) Schedule {
	return func(step int) float64 {
		if steps <= 0 {
			return math.NaN()
		}
		done := float64(min(step, steps)) / float64(steps)
		return floor + (1-floor)*(1+math.Cos(math.Pi*done))/2
	}
}

// StepDecay multiplies the learning rate by gamma after each interval of steps.
func StepDecay(interval int, gamma float64) Schedule {
	return func(step int) float64 {
		if interval <= 0 {
			return math.NaN()
		}
		return math.Pow(gamma, float64(step/interval))
	}
}

// at returns the factor for a step, or an error if it is unusable.
func (s Schedule) at(step int) (float64, error) {
	if s == nil {
		return 1, nil
	}
	factor := s(step)
	if !(factor >= 0) || math.IsInf(factor, 0) {
		return factor, here.Errorf("the schedule gives %v at step %d: want a finite factor of 0 or more; are its lengths positive?", factor, step)
	}
	return factor, nil
}

// scheduleOp evaluates the *Schedule in its attributes at an int64 step.
var scheduleOp = graph.Register(graph.Op{
	Name: "lr_schedule",
	Shape: func([]graph.Type, graph.Attrs) ([]graph.Type, error) {
		return []graph.Type{{DType: array.Float64}}, nil
	},
	Forward: func(c *graph.Call) (err error) {
		step := graph.Data[int64](c.In[0])[0]
		graph.Data[float64](c.Out[0])[0], err = c.Attrs.(*Schedule).at(int(step))
		return err
	},
})
