package nn

import (
	"maps"
	"slices"
	"strings"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/internal/lease"
	"github.com/reprise-ml/reprise/internal/sealed"
)

func (v Var) past() lease.Past {
	if v.Variable == nil || sealed.Open(v.Variable) == nil {
		return lease.Past{}
	}
	return sealed.Open(v.Variable).Past
}

// migrated returns values of the first release under the present names. Others stay as they are.
func (vars Vars) migrated(state array.Map) array.Map {
	// Values that know of one split variable are no older than the split, and must hold all.
	splitKnown := slices.ContainsFunc(vars, func(v Var) bool { return v.past().Origin != "" && state[v.Name] != nil })
	present, taken := maps.Clone(state), map[string]bool{}
	for _, v := range vars {
		for _, name := range v.Names() {
			taken[name] = true
		}
	}
	for _, v := range vars {
		past := v.past()
		if origin := past.Beside(v.Name, past.Origin); past.Origin != "" && !splitKnown && state[origin] != nil {
			if present[v.Name] = state[origin]; !taken[origin] {
				delete(present, origin)
			}
		}
		for _, start := range past.Dropped {
			maps.DeleteFunc(present, func(name string, _ *array.Array) bool {
				return !taken[name] && strings.HasPrefix(name, past.Beside(v.Name, start))
			})
		}
	}
	return present
}
