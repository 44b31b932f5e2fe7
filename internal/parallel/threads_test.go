package parallel

import "testing"

func TestLimitCapsTheThreads(t *testing.T) {
	setThreads(t, 3)
	for _, c := range []struct{ limit, want int }{{2, 2}, {8, 3}, {0, 3}} {
		if SetLimit(c.limit); Width(NewWorker()) != c.want {
			t.Errorf("a limit of %d gives a width of %d, want %d", c.limit, Width(NewWorker()), c.want)
		}
	}
}
