package main

import (
	"math"
	"math/rand/v2"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/data"
)

const side = 16

// figures gives, for each class, a function that is 1 on its outline.
var figures = []func(x, y float64) float64{
	math.Hypot, // a circle
	func(x, y float64) float64 { return max(math.Abs(x), math.Abs(y)) }, // a square
	func(x, y float64) float64 { return math.Abs(x) + math.Abs(y) },     // a diamond
}

// drawFigures returns noisy images of outlines of any place and size, with their classes.
func drawFigures(rng *rand.Rand, count int) data.Source {
	images, labels := array.Zeros(array.Float32, count, 1, side, side), array.Zeros(array.Int64, count)
	for i := range count {
		class, radius := rng.IntN(len(figures)), 3+2*rng.Float64()
		left, top := 5.5+4*rng.Float64(), 5.5+4*rng.Float64()
		labels.SetFloat(i, float64(class))
		for pixel := range side * side {
			distance := figures[class](float64(pixel%side)-left, float64(pixel/side)-top) - radius
			images.SetFloat(i*side*side+pixel, max(1-math.Abs(distance), 0)+0.2*rng.NormFloat64())
		}
	}
	return data.FromArrays(array.Map{"image": images, "label": labels})
}
