package report

import "math"

const (
	maxPoints = 512 // even
	// Values past maxValue would overflow the arithmetic of an axis.
	maxValue = 1e100
)

// A series is a curve of at most maxPoints points. When it is full it merges
// neighbours, so each point is the mean of equally many values.
type series struct {
	points   []point
	perPoint int
	count    int
	offScale int // values that cannot be drawn
	last     float64
}

type point struct {
	steps, values float64 // sums
	count         int
}

func (s *series) add(step int, value float64) {
	s.count, s.last = s.count+1, value
	if math.IsNaN(value) || math.Abs(value) > maxValue {
		s.offScale++
		return
	}
	if n := len(s.points); n == 0 || s.points[n-1].count >= s.perPoint {
		if n == maxPoints {
			s.halve()
		}
		s.points = append(s.points, point{})
	}
	p := &s.points[len(s.points)-1]
	*p = p.plus(point{float64(step), value, 1})
}

func (s *series) halve() {
	for i := range maxPoints / 2 {
		s.points[i] = s.points[2*i].plus(s.points[2*i+1])
	}
	s.points, s.perPoint = s.points[:maxPoints/2], s.points[0].count
}

func (p point) plus(q point) point {
	return point{p.steps + q.steps, p.values + q.values, p.count + q.count}
}

// Len and XY implement plotter.XYer.
func (s *series) Len() int { return len(s.points) }

func (s *series) XY(i int) (step, value float64) {
	p := s.points[i]
	return p.steps / float64(p.count), p.values / float64(p.count)
}
