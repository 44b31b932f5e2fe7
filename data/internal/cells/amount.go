package cells

import (
	"bytes"
	"regexp"
	"unicode"
	"unicode/utf8"

	"github.com/reprise-ml/reprise/array"
)

// currencyWords are the currencies that are commonly written in letters.
var currencyWords = map[string]bool{
	"USD": true, "EUR": true, "GBP": true, "JPY": true, "CHF": true, "CAD": true, "AUD": true, "CNY": true,
	"INR": true, "SEK": true, "NOK": true, "DKK": true, "PLN": true, "kr": true, "zł": true, "Kč": true,
}

// ParseAmount is Parse for a cell that may also be an amount, whose unit it then returns.
func (n Notation) ParseAmount(v *Value, cell []byte, dtype array.DType) (unit []byte, ok bool) {
	if n.Parse(v, cell, dtype) {
		return nil, true
	}
	var buffer [40]byte
	if number, unit := SplitAmount(buffer[:0], cell); unit != nil && n.Parse(v, number, dtype) {
		return unit, true
	}
	return nil, false
}

// isUnit reports a percent sign or a currency, such as "€" or "US$". One in letters
// must be spaced from its number, since CAD1 is a code.
func isUnit(text []byte, spaced bool) bool {
	last, size := utf8.DecodeLastRune(text)
	if last == '$' {
		country := text[:len(text)-size]
		return len(country) <= 2 && !bytes.ContainsFunc(country, func(r rune) bool { return r < 'A' || r > 'Z' })
	}
	return size == len(text) && (last == '%' || unicode.Is(unicode.Sc, last)) || spaced && currencyWords[string(text)]
}

// SplitAmount parts a sum of money or a percentage into its number, appended to
// buffer, and its unit. For any other cell the unit is nil. As in accounts,
// brackets make an amount negative, and a dash after a currency is zero.
func SplitAmount(buffer, cell []byte) (number, unit []byte) {
	cell, signs := cutSign(cell)
	size := len(cell)
	inUnit := func(r rune) bool { return r == '%' || unicode.IsLetter(r) || unicode.Is(unicode.Sc, r) }
	if rest := bytes.TrimLeftFunc(cell, inUnit); len(rest) < len(cell) {
		unit, cell = cell[:len(cell)-len(rest)], bytes.TrimSpace(rest)
	} else {
		rest = bytes.TrimRightFunc(cell, inUnit)
		unit, cell = cell[len(rest):], bytes.TrimSpace(rest)
	}
	if len(unit) == 0 || !isUnit(unit, len(unit)+len(cell) < size) {
		return nil, nil
	}
	if signs+string(cell) == "-" && unit[0] != '%' {
		return append(buffer, '0'), unit
	}
	cell, inner := cutSign(cell)
	return append(append(append(buffer, signs...), inner...), cell...), unit
}

func cutSign(cell []byte) (rest []byte, sign string) {
	if n := len(cell); n > 2 && cell[0] == '(' && cell[n-1] == ')' {
		return bytes.TrimSpace(cell[1 : n-1]), "-"
	}
	for _, sign := range [...]string{"-", "−", "+"} {
		if rest, ok := bytes.CutPrefix(cell, []byte(sign)); ok && len(rest) > 0 {
			return bytes.TrimSpace(rest), sign
		}
	}
	return cell, ""
}

// formulaError covers Excel and Google Sheets in their languages, and LibreOffice.
var formulaError = regexp.MustCompile(`^(#[¡¿]?\p{Lu}[\p{Lu}/0_.]+[!?]|#(NV|N/[BDV]|GETTING_DATA)|###+|Err:\d{3})$`)

// IsFormulaError reports what a spreadsheet writes for a number that it could not compute.
func IsFormulaError(cell []byte) bool {
	return len(cell) > 2 && (cell[0] == '#' || string(cell[:3]) == "Err") && formulaError.Match(cell)
}
