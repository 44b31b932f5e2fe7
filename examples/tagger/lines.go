package main

import (
	"cmp"
	"go/scanner"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
)

// The kinds of token. Only the token after it tells a call from a name.
const (
	keyword = iota
	name
	call
	number
	text
	comment
	operator
	kinds
)

// longestLine is the most tokens in a sequence. A longer line is cut into several.
const longestLine = 32

// readLines returns a sequence for each of up to most lines of the Go files under root.
func readLines(root string, most int) ([]array.Map, error) {
	var lines []array.Map
	// The trailing separator follows a root that is a link.
	err := filepath.WalkDir(root+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case len(lines) >= most:
			return fs.SkipAll
		case entry.IsDir() && entry.Name() == "testdata":
			return fs.SkipDir
		case !entry.Type().IsRegular() || filepath.Ext(path) != ".go":
			return nil
		}
		source, err := os.ReadFile(path)
		lines = append(lines, scanLines(source, filepath.Base(filepath.Dir(path)))...)
		return err
	})
	return lines[:min(len(lines), max(most, 0))], errors.WithStack(err)
}

func scanLines(source []byte, pkg string) (lines []array.Map) {
	file := token.NewFileSet().AddFile("", -1, len(source))
	var s scanner.Scanner
	s.Init(file, source, nil, scanner.ScanComments)
	var tokens []string
	var labels []int64
	for line := 0; ; {
		position, tok, literal := s.Scan()
		if tok == token.SEMICOLON && literal == "\n" {
			continue // the scanner's own
		}
		if len(tokens) > 0 && (tok == token.EOF || file.Line(position) != line || len(tokens) == longestLine) {
			lines = append(lines, array.Map{"token": array.Vector(tokens...), "kind": array.Vector(labels...), "package": array.Scalar(pkg)})
			tokens, labels = tokens[:0], labels[:0]
		}
		if tok == token.EOF {
			return lines
		}
		if last := len(labels) - 1; tok == token.LPAREN && last >= 0 && labels[last] == name {
			labels[last] = call
		}
		line, tokens, labels = file.Line(position), append(tokens, cmp.Or(literal, tok.String())), append(labels, kindOf(tok))
	}
}

func kindOf(tok token.Token) int64 {
	switch {
	case tok.IsKeyword():
		return keyword
	case tok == token.IDENT:
		return name
	case tok == token.STRING || tok == token.CHAR:
		return text
	case tok.IsLiteral():
		return number
	case tok == token.COMMENT:
		return comment
	}
	return operator
}
