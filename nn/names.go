package nn

import (
	"reflect"
	"strings"
	"unicode"
)

// place is where the walk stands in a model.
type place struct {
	path   string
	suffix string // ends the name of every variable below
	kind   Kind
	listed bool // in a Vars, and not in a field
}

func (p place) child(name string) place {
	if p.path != "" && name != "" {
		p.path += "."
	}
	p.path += name
	return p
}

// placeOf reads a field's name and tag.
func placeOf(field reflect.StructField, at place) (place, error) {
	name, options, _ := strings.Cut(field.Tag.Get("nn"), ",")
	if name == "" && (!field.Anonymous || field.Type == variableType) {
		name = snakeCase(field.Name)
	}
	for option := range strings.SplitSeq(options, ",") {
		switch option {
		case "":
		case "inline":
			name = ""
		case "buffer":
			at.kind = Buffer
		case "carried":
			at.kind = Carried
		default:
			return at, here.Errorf("field %s has the tag option %q: want buffer, carried or inline", field.Name, option)
		}
	}
	return at.child(name), nil
}

// snakeCase turns OutProj into out_proj, FC1 into fc1 and LSTMCell into lstm_cell.
func snakeCase(name string) string {
	letters := []rune(name)
	var b strings.Builder
	for i, r := range letters {
		if i > 0 && unicode.IsUpper(r) && letters[i-1] != '_' {
			startsWord := i+1 < len(letters) && unicode.IsLower(letters[i+1])
			if startsWord || !unicode.IsUpper(letters[i-1]) {
				b.WriteByte('_')
			}
		}
		b.WriteRune(unicode.ToLower(r))
	}
	return b.String()
}
