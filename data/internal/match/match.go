// Package match finds streams and columns by name. Failing an exact match, letter
// case and spaces around or repeated within a name do not count.
package match

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pkg/errors"
)

// One returns the place of name in names.
func One(names []string, name string) (int, error) {
	if i := slices.Index(names, name); i >= 0 {
		return i, nil
	}
	found, folded := -1, Fold(name)
	for i, n := range names {
		if Fold(n) != folded {
			continue
		}
		if found >= 0 {
			return 0, errors.Errorf("%.60q could be %.60q or %.60q: spell it exactly", name, names[found], n)
		}
		found = i
	}
	if found < 0 {
		return 0, errors.Errorf("there is no %.60q among the %d names [%s]", name, len(names), List(names))
	}
	return found, nil
}

// All is One for many names, in linear time unless one is at fault.
func All(names, wanted []string) ([]int, error) {
	const several = -1
	exact, folded := make(map[string]int, len(names)), make(map[string]int, len(names))
	for i, name := range names {
		key := Fold(name)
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
			places[i], ok = folded[Fold(name)]
		}
		if !ok || places[i] == several {
			_, err := One(names, name)
			return nil, err
		}
	}
	return places, nil
}

// List quotes names for a message: as many as fit in a line or two, each cut short.
func List(names []string) string {
	const room = 160
	var list []byte
	for i, name := range names {
		if len(list) > room {
			return fmt.Sprintf("%s and %d more", list[1:], len(names)-i)
		}
		if list = fmt.Appendf(list, " %.40q", name); utf8.RuneCountInString(name) > 40 {
			list = append(list, "…"...)
		}
	}
	return strings.TrimPrefix(string(list), " ")
}

// Fold returns a text that is equal for names that match.
func Fold(name string) string {
	return strings.ToLower(strings.Join(strings.Fields(name), " "))
}
