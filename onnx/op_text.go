package onnx

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/lists"
)

// These operators are computed on constants, as most give shapes that depend on their strings.
func init() {
	register("", table{
		"RegexFullMatch":   one("X!", "pattern", regexFullMatch).cutting(),
		"StringConcat":     one("X! Y!", "", stringConcat).cutting(),
		"StringNormalizer": one("X!", "case_change_action is_case_sensitive locale stopwords", normalizeStrings).cutting(),
		"StringSplit":      define("X!", "delimiter maxsplit", stringSplit).cutting(),
	})
	register(microsoft, table{"Tokenizer": one("X!", "mark mincharnum pad_value separators tokenexp", tokenize).cutting()})
}

func (n *Node) constantStrings(i int) []string {
	if a := n.Constant(i); a != nil && n.expect(a.DType() == array.String, "input %d must hold strings", i) {
		return array.Data[string](a)
	}
	return nil
}

// shapedLike returns a constant with the shape of input 0, and maybe further axes.
func shapedLike[T array.Element](n *Node, values []T, further ...int) *graph.Node {
	a, err := array.FromSlice(values, slices.Concat(n.Input(0).Shape(), further)...)
	if err != nil {
		return n.Fail(err)
	}
	return n.Graph().Const(a)
}

// ragged gives each string of input 0 a row, as long as the longest.
func (n *Node) ragged(rows [][]string, padding string) *graph.Node {
	width := 0
	for _, row := range rows {
		width = max(width, len(row))
	}
	if !n.hasRoom(len(rows), width, 2) {
		return nil
	}
	all := slices.Repeat([]string{padding}, len(rows)*width)
	for i, row := range rows {
		copy(all[i*width:], row)
	}
	return shapedLike(n, all, width)
}

// pattern compiles an expression of RE2, whose syntax is Go's, to find the longest match.
func (n *Node) pattern(expression string) *regexp.Regexp {
	compiled, err := regexp.Compile(expression)
	if err != nil {
		n.failf("%s", shown(err.Error()))
		compiled = regexp.MustCompile("")
	}
	compiled.Longest()
	return compiled
}

func regexFullMatch(n *Node) *graph.Node {
	pattern := n.pattern(n.Text("pattern", ""))
	return shapedLike(n, lists.Map(n.constantStrings(0), func(s string) bool { return slices.Equal(pattern.FindStringIndex(s), []int{0, len(s)}) }))
}

func stringConcat(n *Node) *graph.Node {
	firsts, seconds := n.constantStrings(0), n.constantStrings(1)
	shape, err := array.Broadcast(n.Input(0).Shape(), n.Input(1).Shape())
	if err != nil || !n.hasRoom(shape...) {
		return n.Fail(err)
	}
	// from returns which element of an input is broadcast to position i.
	from := func(input array.Shape, i int) (position int) {
		for axis, stride := 1, 1; axis <= len(input); axis++ {
			length, whole := input[len(input)-axis], shape[len(shape)-axis]
			position, stride, i = position+i%whole%length*stride, stride*length, i/whole
		}
		return position
	}
	joined, bytes := make([]string, shape.Size()), 0
	for i := range joined {
		joined[i] = firsts[from(n.Input(0).Shape(), i)] + seconds[from(n.Input(1).Shape(), i)]
		if bytes += len(joined[i]); !n.hasRoom(bytes / 8) {
			return nil
		}
	}
	return n.Graph().Const(array.Must(array.FromSlice(joined, shape...)))
}

// caseChange maps letters to a case as the locale does.
func (n *Node) caseChange(usual, turkish func(rune) rune) func(string) string {
	letter := usual
	switch locale := n.Text("locale", ""); {
	case strings.HasPrefix(locale, "tr") || strings.HasPrefix(locale, "az"):
		letter = turkish
	case locale == "C" || locale == "POSIX":
		letter = func(r rune) rune {
			if r > unicode.MaxASCII {
				return r
			}
			return usual(r)
		}
	}
	return func(s string) string { return strings.Map(letter, s) }
}

func normalizeStrings(n *Node) *graph.Node {
	x, change, key := n.Input(0), strings.Clone, n.caseChange(unicode.ToLower, unicode.TurkishCase.ToLower)
	switch n.choice("case_change_action", "NONE", "LOWER", "UPPER") {
	case "LOWER":
		change = key
	case "UPPER":
		change = n.caseChange(unicode.ToUpper, unicode.TurkishCase.ToUpper)
	}
	if n.flag("is_case_sensitive") {
		key = strings.Clone
	}
	n.expect(x.Rank() == 1 || x.Rank() == 2 && x.Dim(0) == 1, "the input must be a vector or one row")
	stops := map[string]bool{}
	for _, word := range n.Texts("stopwords") {
		stops[key(word)] = true
	}
	var kept []string
	for _, s := range n.constantStrings(0) {
		if !stops[key(s)] {
			kept = append(kept, change(s))
		}
	}
	if kept == nil && x.Shape().Size() > 0 {
		kept = []string{""}
	}
	return n.Graph().Const(array.Must(array.FromSlice(kept, append(ones(max(x.Rank()-1, 0)), len(kept))...)))
}

func stringSplit(n *Node) []*graph.Node {
	delimiter, most := n.Text("delimiter", ""), max(min(n.Int("maxsplit", -1), math.MaxInt32), -1)
	rows := lists.Map(n.constantStrings(0), func(s string) []string {
		if delimiter == "" {
			return words(s, most)
		}
		return strings.SplitN(s, delimiter, cmp.Or(most+1, -1))
	})
	return []*graph.Node{n.ragged(rows, ""), shapedLike(n, lists.Map(rows, func(row []string) int64 { return int64(len(row)) }))}
}

// words splits at runs of white space, so many times at most unless that is negative.
func words(s string, most int) (found []string) {
	for s = strings.TrimLeftFunc(s, unicode.IsSpace); s != ""; s = strings.TrimLeftFunc(s, unicode.IsSpace) {
		end := strings.IndexFunc(s, unicode.IsSpace)
		if end < 0 || len(found) == most {
			end = len(s)
		}
		found, s = append(found, s[:end]), s[end:]
	}
	return found
}

func tokenize(n *Node) *graph.Node {
	if n.flag("mark") {
		return n.lack("with marks")
	}
	least, expression, separators := n.count("mincharnum", 1), n.Text("tokenexp", ""), lists.Map(n.Texts("separators"), n.pattern)
	if expression == "." {
		expression = "(?s)." // It means every character.
	}
	token := n.pattern(expression)
	n.expect(expression != "" || len(separators) > 0, "it needs tokenexp or separators")
	return n.ragged(lists.Map(n.constantStrings(0), func(s string) []string {
		tokens := []string{s}
		if len(separators) == 0 {
			tokens = token.FindAllString(s, -1)
		}
		for _, separator := range separators {
			tokens = slices.Concat(lists.Map(tokens, func(part string) []string { return separator.Split(part, -1) })...)
		}
		return slices.DeleteFunc(tokens, func(t string) bool { return utf8.RuneCountInString(t) < least })
	}), n.Text("pad_value", ""))
}
