// Package advice ends the error for a data file with the option that would fix
// it. The fix is kept apart from the fault, so that the command can name a flag
// where the library names a field.
package advice

import "errors"

// Fix says what to do about a fault.
type Fix string

// The fixes that name an option of package data, or of a package below it.
const (
	SetDecimal        Fix = "set Decimal"
	CorrectDecimal    Fix = "correct it, or set Decimal"
	CorrectNumber     Fix = "correct it, add it to Missing.Spellings, set Missing.NotNumbers or BadLines, or make the column a string in Types"
	CorrectKind       Fix = "correct it, set BadLines, or name the other keys in Columns"
	SetHeader         Fix = "set Header"
	KeepTotal         Fix = "to keep it, set Total to NoTotal"
	DropTotal         Fix = "to leave it out, set Total to WithTotal"
	SetVerbatim       Fix = "if it is one, name the column in Verbatim"
	SpellMissing      Fix = "if those are missing values, add them to Missing.Spellings"
	ReadAsNumbers     Fix = "to drop them, make the column a float in Types"
	ReadAsText        Fix = "correct them, or make the column a string in Types"
	FillGaps          Fix = "if they fit int64, the policy FillMissing or DropMissing keeps them integers"
	SaveAsRecords     Fix = `if it is a table, save it as records, in pandas with orient="records"`
	SetSkipLines      Fix = "set SkipLines, or Delimiter if that is not what parts the fields"
	SetNoQuotes       Fix = "if quotes are plain text in this file, set NoQuotes"
	ChooseColumns     Fix = "name the others in Columns"
	SetImageSize      Fix = "set Height and Width to resize them"
	SkipUnreadable    Fix = "to leave such files out, set SkipUnreadable"
	RaiseLineBytes    Fix = "raise Limits.LineBytes"
	RaiseDimension    Fix = "raise Limits.Dimension"
	RaiseStreams      Fix = "raise Limits.Streams"
	RaiseDecodedBytes Fix = "raise Limits.DecodedBytes"
	RaiseSpoolBytes   Fix = "raise Limits.SpoolBytes"
)

// Error is a fault with its fix.
type Error struct {
	Err error
	Fix Fix
}

// With returns err, which must not be nil, with a fix.
func With(err error, fix Fix) error { return &Error{err, fix} }

func (e *Error) Error() string { return e.Err.Error() + ": " + string(e.Fix) }
func (e *Error) Unwrap() error { return e.Err }

// Cause lets errors.Cause of github.com/pkg/errors through.
func (e *Error) Cause() error { return e.Err }

// Replace changes the fix in the chain of err, in place, to the one that others
// has for it. The errors around it must make their text when asked for it, as
// those of github.com/pkg/errors do and those of fmt.Errorf do not.
func Replace(err error, others map[Fix]Fix) {
	if e, ok := errors.AsType[*Error](err); ok && others[e.Fix] != "" {
		e.Fix = others[e.Fix]
	}
}
