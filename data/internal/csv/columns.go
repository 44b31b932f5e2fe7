package csv

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/data/internal/cells"
	"github.com/reprise-ml/reprise/data/internal/match"
	"github.com/reprise-ml/reprise/internal/errs/advice"
)

// nameColumns names the columns, and marks those that the user chose.
func (s *sniffer) nameColumns(header [][]byte, width int) ([]column, error) {
	path := s.x.Path()
	if n := len(s.options.Names); n > 0 && n < width {
		return nil, errors.Errorf("%s has %d columns, but Names has %d", path, width, n)
	}
	names, uses := slices.Clone(s.options.Names), map[string]int{}
	for i := len(names); i < width; i++ {
		name := ""
		if i < len(header) {
			name = strings.Join(strings.Fields(strings.ReplaceAll(string(header[i]), "\ufeff", "")), " ")
		}
		name = cmp.Or(name, fmt.Sprint("column", i+1))
		for taken := name; uses[name] > 0; {
			uses[taken]++
			name = fmt.Sprint(taken, ".", uses[taken])
			s.note("column %d is also named %.40q, and becomes %.50q", i+1, taken, name)
		}
		names, uses[name] = append(names, name), 1
	}
	columns := make([]column, len(names))
	for i, name := range names {
		columns[i] = column{Name: name, Unused: len(s.options.Columns) > 0}
	}
	chosen, err := match.All(names, s.options.Columns)
	if err != nil {
		return nil, errors.Wrapf(err, "%s: Columns", path)
	}
	for i, place := range chosen {
		columns[place].Name, columns[place].Unused = s.options.Columns[i], false
	}
	for name, dtype := range s.options.Types {
		i, err := match.One(names, name)
		if err != nil {
			return nil, errors.Wrapf(err, "%s: Types", path)
		}
		columns[i].DType = dtype
	}
	verbatim, err := match.All(names, s.options.Verbatim)
	for _, i := range verbatim {
		columns[i].DType, columns[i].Verbatim = array.String, true
	}
	return columns, errors.Wrapf(err, "%s: Verbatim", path)
}

// typeColumns decides which columns hold numbers, and how they are written.
func (s *sniffer) typeColumns(f *format, rows []sampleRow) error {
	var file evidence
	each := make([]evidence, len(f.Columns))
	for i := range f.Columns {
		c, e := &f.Columns[i], &each[i]
		if *e = s.gather(rows, i); c.DType == array.Invalid {
			c.Undecided = e.numbers+e.texts == 0
			if e.isText() {
				c.DType, c.watched = array.String, e.numbers > 0 || len(e.distinct) < manyTexts
			}
		}
		if c.DType != array.String {
			file.point, file.comma = file.point || e.point, file.comma || e.comma
		}
	}
	commas := false
	for i := range f.Columns {
		c := &f.Columns[i]
		if c.DType == array.String || c.Unused {
			continue
		}
		var doubt *sampleCell
		if c.Notation, doubt = s.notation(&each[i], &file, f.Dialect.Delimiter); doubt != nil {
			return s.fault(doubt.at, c.Name, advice.SetDecimal, "%.40q could have a decimal mark or a thousands separator", doubt.text)
		}
		if c.Notation.Mark == '.' && each[i].withComma != nil {
			s.note("column %.40q has thousands separators, as in %.40q", c.Name, each[i].withComma.text)
		}
		commas = commas || c.Notation == cells.Notation{Mark: ',', Grouped: true}
	}
	if commas {
		s.note("the decimal mark is a comma")
	}
	return nil
}

// notation decides a column's decimal mark: from the options, its own cells,
// the other columns, and last the custom for the delimiter. Failing all those,
// it returns a cell that is in doubt.
func (s *sniffer) notation(own, file *evidence, delimiter byte) (cells.Notation, *sampleCell) {
	if s.options.Decimal != 0 {
		return cells.Notation{Mark: s.options.Decimal, Grouped: true}, nil
	}
	for _, e := range []*evidence{own, file} {
		if e.comma && !e.point {
			return cells.Notation{Mark: ',', Grouped: true}, nil
		}
		if e.point && (!e.comma || e == own) {
			return cells.Notation{Mark: '.', Grouped: true}, nil
		}
	}
	custom, usual, unusual := byte('.'), own.withPoint, own.withComma
	if delimiter == ';' {
		custom, usual, unusual = ',', unusual, usual
	}
	if file.point && usual != nil { // the other columns use both marks
		return cells.Notation{}, usual
	}
	if delimiter == ',' && !file.comma {
		return cells.Notation{Mark: custom, Grouped: true}, nil
	}
	return cells.Notation{Mark: custom, Grouped: usual != nil}, unusual
}
