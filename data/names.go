package data

import (
	"slices"
	"strings"

	"github.com/pkg/errors"
)

func streamNames(streams []Stream) []string {
	names := make([]string, len(streams))
	for i, s := range streams {
		names[i] = s.Name
	}
	return names
}

func findStream(streams []Stream, name string) (int, error) {
	return findName(streamNames(streams), name)
}

// findName returns the place of name in names, by the rule of [Index.Stream].
func findName(names []string, name string) (int, error) {
	if i := slices.Index(names, name); i >= 0 {
		return i, nil
	}
	found, folded := -1, foldName(name)
	for i, n := range names {
		if foldName(n) != folded {
			continue
		}
		if found >= 0 {
			return 0, errors.Errorf("%q could be %q or %q: spell it exactly", name, names[found], n)
		}
		found = i
	}
	if found < 0 {
		const shown = 40
		return 0, errors.Errorf("there is no %q among the %d names %q", name, len(names), names[:min(len(names), shown)])
	}
	return found, nil
}

// findNames is findName for many names, in linear time unless one is at fault.
func findNames(names, wanted []string) ([]int, error) {
	const several = -1
	exact, folded := make(map[string]int, len(names)), make(map[string]int, len(names))
	for i, name := range names {
		key := foldName(name)
		if _, ok := folded[key]; ok {
			folded[key] = several
		} else {
			folded[key] = i
		}
		exact[name] = i
	}
	places := make([]int, len(wanted))
	for i, name := range wanted {
		var ok bool
		if places[i], ok = exact[name]; !ok {
			places[i], ok = folded[foldName(name)]
		}
		if !ok || places[i] == several {
			_, err := findName(names, name)
			return nil, err
		}
	}
	return places, nil
}

func foldName(name string) string {
	return strings.ToLower(strings.Join(strings.Fields(name), " "))
}

// indexWith returns the index of src and the places of the named streams.
func indexWith(src Source, names ...string) (*Index, []int, error) {
	x, err := indexOf(src)
	if err != nil {
		return nil, nil, err
	}
	places, err := findNames(streamNames(x.Streams), names)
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
