package data

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/data/internal/dates"
)

// Role is what an [Encoder] makes of a column.
type Role int

const (
	// DetectRole goes by the column's type, name and values.
	DetectRole Role = iota
	// AsQuantity standardizes numbers, also if they are held as text.
	AsQuantity
	// AsCategory makes the values one-hot.
	AsCategory
	// AsDate gives the standardized time, and a sine and a cosine for the place in
	// the year, the week and the day, each if it varies. Times are taken in UTC.
	AsDate
	// LeftOut makes the column no feature.
	LeftOut
)

// minRowNumbers is how many integers it takes to show a pattern. Fewer may well
// be in order by chance or design.
const minRowNumbers = 20

// A verdict is a role with its reason. A doubt says what else the column could be.
type verdict struct {
	role          Role
	reason, doubt string
}

// A nameHint is what a column's name suggests.
type nameHint int

const (
	noHint    nameHint = iota
	indexHint          // the row labels of a data frame
	codeHint           // an id or a code
	maybeCode
	timeHint
)

var (
	wordBreak   = regexp.MustCompile(`(\p{Ll})(\p{Lu})`)
	word        = regexp.MustCompile(`\p{L}+`)
	pandasIndex = regexp.MustCompile(`^(Unnamed: 0(\.\d+)*|__index_level_\d+__)$`)
	unnamed     = regexp.MustCompile(`^column\d+$`)

	codeWords = strings.Fields(`id uid uuid guid identifier userid itemid movieid productid customerid orderid geoid
		code zip zipcode postcode postalcode postal plz pincode fips sku isbn ean upc ssn phone`)
	maybeCodeWords = strings.Fields(`no nr number key account`)
	timeWords      = strings.Fields(`year yr jahr année año season quarter month week day date hour time timestamp age`)
)

// hintOf goes by the last word of a name, since "zip_population" is no code.
func hintOf(streams []Stream, place int) nameHint {
	s := streams[place]
	// pandas and R leave the header of their row labels empty.
	aloneUnnamed := place == 0 && s.Name == "column1" && len(streams) > 1 && !s.DType.IsFloat() &&
		!slices.ContainsFunc(streams[1:], func(other Stream) bool { return unnamed.MatchString(other.Name) })
	words := word.FindAllString(strings.ToLower(wordBreak.ReplaceAllString(s.Name, "$1 $2")), -1)
	switch n := len(words); {
	case s.RowLabel || aloneUnnamed || pandasIndex.MatchString(s.Name):
		return indexHint
	case n == 0:
		return noHint
	case slices.Contains(codeWords, words[n-1]) && !slices.Contains(words, "of") && !slices.Contains(words, "per"):
		return codeHint
	case slices.Contains(maybeCodeWords, words[n-1]) || words[0] == "id":
		return maybeCode
	case slices.Contains(timeWords, words[n-1]) || slices.Contains(timeWords, words[0]):
		return timeHint
	}
	return noHint
}

// judge returns the column's role: the user's, or else the one that its survey suggests.
func (s *survey) judge() verdict {
	if s.role != DetectRole {
		return verdict{role: s.role}
	}
	v := s.detect()
	if v.role == LeftOut && s.listed {
		v = verdict{role: AsQuantity, doubt: v.reason}
		if s.DType == array.String {
			v.role = AsCategory
		}
	}
	return v
}

func (s *survey) detect() verdict {
	best := bestReadings(s.readings)
	switch {
	case s.hint == indexHint && !s.listed:
		return verdict{role: LeftOut, reason: "it is a data frame's index"}
	case len(best) == 1 && (s.DType == array.String || best[0].odds == 0) && s.hint != codeHint:
		if s.DType != array.String && s.Tick == 0 && s.hint != timeHint {
			return verdict{role: AsDate, doubt: "its numbers may only look like dates"}
		}
		if best[0].layout == dates.Doubtful {
			return verdict{role: AsDate, doubt: "if its years come first, DateLayouts must say so"}
		}
		return verdict{role: AsDate}
	case s.DType == array.String:
		v := s.detectText()
		if len(best) > 1 {
			v.doubt = twoLayouts(best)
		}
		return v
	case s.integers != nil && s.integers.n > 0:
		return s.detectIntegers()
	}
	return verdict{role: AsQuantity}
}

func twoLayouts(best []*dateReading) string {
	return fmt.Sprintf("its dates could have the layout %q or %q, which DateLayouts settles", best[0].layout, best[1].layout)
}

func (s *survey) detectText() (v verdict) {
	switch different := int64(len(s.counts)); {
	case len(s.counts) > s.limit:
		v = verdict{role: LeftOut, reason: fmt.Sprintf("it has more than %d different texts", s.limit)}
	case different == s.rows:
		v = verdict{role: LeftOut, reason: "it is text with no value twice"}
	case s.hint == codeHint && s.rows >= minRowNumbers && 2*different > s.rows:
		return verdict{role: LeftOut, reason: "it is named like an id or a code, and few values repeat"}
	case s.rows >= minRowNumbers && 10*different > 9*s.rows:
		return verdict{role: AsCategory, doubt: "few values repeat, so it may be an id"}
	default:
		return verdict{role: AsCategory}
	}
	if s.hint == timeHint {
		v.doubt = "it may hold dates in a layout that DateLayouts must give"
	}
	return v
}

func (s *survey) detectIntegers() verdict {
	w := s.integers
	years := w.least >= 1500 && w.greatest <= 2200
	counted := w.sorted() && w.dense()
	switch {
	case s.hint == timeHint:
		return verdict{role: AsQuantity}
	case counted && years && s.hint != codeHint:
		return verdict{role: AsQuantity, doubt: "it looks like a year, but may be a row number"}
	case counted && (s.hint == codeHint || w.least <= minRowNumbers && s.hint == maybeCode):
		return verdict{role: LeftOut, reason: "it looks like a row number"}
	case counted && !s.DType.IsFloat():
		return verdict{role: LeftOut, reason: "it looks like a row number", doubt: "it may be a quantity by which the rows are sorted"}
	case s.hint == codeHint:
		return s.detectCode()
	case s.hint == maybeCode:
		return verdict{role: AsQuantity, doubt: "its name may be that of an id or a code"}
	case w.greatest > 1<<53 && !s.DType.IsFloat():
		return verdict{role: AsQuantity, doubt: "its integers are so large that they may be ids"}
	case w.n < minRowNumbers:
	case w.sorted() || w.different() == len(w.head) && (w.dense() || w.digits() >= 6):
		return verdict{role: AsQuantity, doubt: "its integers do not repeat, so it may be an id"}
	case w.digits() >= 5 && 4*w.different() <= len(w.head):
		return verdict{role: AsQuantity, doubt: "it has few integers, all of one length, so they may be codes"}
	}
	return verdict{role: AsQuantity}
}

func (s *survey) detectCode() verdict {
	const named = "it is named like an id or a code"
	switch w := s.integers; {
	case len(s.counts) > s.limit && w.different() < len(w.head):
		return verdict{LeftOut, fmt.Sprintf("%s, and has more than %d values", named, s.limit), "they repeat, and could be one-hot with a higher MaxCategories"}
	case len(s.counts) > s.limit || int64(2*len(s.counts)) > s.rows:
		return verdict{role: LeftOut, reason: named + ", and few values repeat"}
	}
	return verdict{role: AsCategory, reason: named}
}
