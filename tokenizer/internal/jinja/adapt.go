package jinja

import (
	"regexp"
	"slices"
	"strings"
)

const quoted = `"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'`

var (
	// tag matches a raw block, a comment, a statement or an output, and before them any indentation.
	tag = regexp.MustCompile(`(?sm)(^[ \t]+)?(\{%[-+]?\s*raw\s*[-+]?%\}.*?endraw\s*[-+]?%\}|\{#.*?#\}|` +
		`\{%(?:` + quoted + `|.)*?%\}|\{\{(?:` + quoted + `|\{(?:` + quoted + `|[^{}])*\}|.)*?\}\})`)
	tagParts = regexp.MustCompile(`(?s)^(\{[{%][-+]?\s*)(.*?)(\s*[-+]?[%}]\})$`)
	lexeme   = regexp.MustCompile(`(?s)` + quoted + `|\.?\w+|[=!<>]=|.`)
)

// adapt rewrites what gonja reads otherwise than Jinja, or not at all. It also does the work of
// lstrip_blocks, with which gonja strips spaces in the middle of a line too.
func adapt(source string) string {
	var out strings.Builder
	done := 0
	for _, at := range tag.FindAllStringSubmatchIndex(source, -1) {
		text, kept := source[at[4]:at[5]], at[0]
		if text[1] == '{' || text[2] == '+' {
			kept = at[4]
		}
		out.WriteString(source[done:kept] + adaptTag(text))
		done = at[5]
	}
	return out.String() + source[done:]
}

func adaptTag(text string) string {
	parts := tagParts.FindStringSubmatch(text)
	if parts == nil || parts[2] == "" {
		return text
	}
	lexemes := lexeme.FindAllString(parts[2], -1)
	isOutput := text[1] == '{'
	switch {
	case !isOutput && lexemes[0] == "raw":
		return text
	case !isOutput && strings.TrimPrefix(parts[2], "end") == "generation": // it only marks the assistant's words, for training
		return parts[1] + strings.Replace(parts[2], "generation", "with", 1) + parts[3]
	}
	inside, rest := adaptGroup(lexemes, isOutput || lexemes[0] == "set")
	return parts[1] + inside + strings.Join(rest, "") + parts[3]
}

// adaptGroup rewrites the lexemes up to the bracket that closes their group, and returns the rest.
// Outside brackets, an "if" may belong to the statement, and is then no expression.
func adaptGroup(lexemes []string, expressions bool) (text string, rest []string) {
	var item []string
	endItem := func() {
		if expressions {
			item = []string{conditional(item)}
		}
		text, item = text+strings.Join(item, ""), nil
	}
	for len(lexemes) > 0 && !slices.Contains([]string{")", "]", "}"}, lexemes[0]) {
		next := lexemes[0]
		switch lexemes = lexemes[1:]; next {
		case ",", ":", "=":
			endItem()
			text += next
		case "(", "[", "{":
			var inside string
			inside, lexemes = adaptGroup(lexemes, true)
			closing := min(1, len(lexemes))
			item, lexemes = append(item, next+inside+strings.Join(lexemes[:closing], "")), lexemes[closing:]
		case "None":
			item = append(item, "none")
		default:
			item = append(item, next)
		}
	}
	endItem()
	return text, lexemes
}

// conditional spells "A if B else C" without those words, which gonja takes only once in a tag, and outside brackets.
func conditional(item []string) string {
	at := slices.Index(item, "if")
	if at < 0 {
		return strings.Join(item, "")
	}
	condition, otherwise := item[at+1:], `""`
	if at := slices.Index(condition, "else"); at >= 0 {
		condition, otherwise = condition[:at], conditional(condition[at+1:])
	}
	return " ((" + strings.Join(condition, "") + ") and [" + strings.Join(item[:at], "") + "] or [" + otherwise + "])[0]"
}
