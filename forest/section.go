package forest

import (
	"strconv"
	"strings"

	"github.com/pkg/errors"
)

// section is the header or one tree of a LightGBM model: lines of key=value.
// Its first fault sticks, and later reads give nothing.
type section struct {
	line   int
	fields map[string]field
	err    error
}

type field struct {
	line  int
	value string
}

// splitSections returns the header and then the trees.
func splitSections(text string) ([]*section, error) {
	sections, line := []*section{{line: 1, fields: map[string]field{}}}, 0
	for content := range strings.Lines(text) {
		line++
		key, value, _ := strings.Cut(strings.TrimSpace(content), "=")
		current := sections[len(sections)-1]
		switch {
		case key == "":
		case key == "end of trees":
			return sections, nil
		case key == "Tree":
			sections = append(sections, &section{line: line, fields: map[string]field{}})
		case current.has(key):
			return nil, errors.Errorf("line %d: %.40q was already given on line %d", line, key, current.fields[key].line)
		default:
			current.fields[key] = field{line, value}
		}
	}
	return nil, errors.Errorf(`line %d: the model stops before "end of trees"; is the file cut short?`, line)
}

func (s *section) has(key string) bool {
	_, ok := s.fields[key]
	return ok
}

func (s *section) fail(key string, err error) {
	if s.err == nil {
		s.err = errors.Wrapf(err, "line %d: %s", max(s.fields[key].line, s.line), key)
	}
}

func (s *section) integer(key string) int {
	values := readList(s, key, 1, func(text string) (int64, error) { return strconv.ParseInt(text, 10, 31) })
	if values == nil {
		return 0
	}
	return int(values[0])
}

// readList returns the count entries under key, or nil after a fault.
func readList[T any](s *section, key string, count int, parse func(string) (T, error)) []T {
	entries := strings.FieldsFunc(s.fields[key].value, func(r rune) bool { return r == ' ' })
	if !s.has(key) {
		s.fail(key, errors.New("the section that starts here lacks it"))
	} else if len(entries) != count {
		s.fail(key, errors.Errorf("there are %d entries, not %d", len(entries), count))
	}
	if s.err != nil {
		return nil
	}
	values := make([]T, count)
	for i, entry := range entries {
		var err error
		if values[i], err = parse(entry); err != nil {
			s.fail(key, errors.Errorf("entry %d is %.40q, which is not a valid number here", i, entry))
			return nil
		}
	}
	return values
}
