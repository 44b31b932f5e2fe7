package data

import "github.com/reprise-ml/reprise/data/internal/match"

func streamNames(streams []Stream) []string {
	names := make([]string, len(streams))
	for i, s := range streams {
		names[i] = s.Name
	}
	return names
}

func findStream(streams []Stream, name string) (int, error) {
	return match.One(streamNames(streams), name)
}

// indexWith returns the index of src and the places of the named streams.
func indexWith(src Source, names ...string) (*Index, []int, error) {
	x, err := indexOf(src)
	if err != nil {
		return nil, nil, err
	}
	places, err := match.All(streamNames(x.Streams), names)
	return x, places, err
}

func pick[S ~[]E, E any](all S, places []int) S {
	picked := make(S, len(places))
	for i, place := range places {
		picked[i] = all[place]
	}
	return picked
}

// placesBut returns the numbers below n that are not listed.
func placesBut(n int, listed []int) (rest []int) {
	taken := make([]bool, n)
	for _, place := range listed {
		taken[place] = true
	}
	for place := range n {
		if !taken[place] {
			rest = append(rest, place)
		}
	}
	return rest
}
