package forest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"strconv"

	"github.com/pkg/errors"
)

// XGBoost writes NaN and Infinity, which JSON lacks. They are replaced by valid
// text of the same length, so that errors keep their positions.
const (
	nanStandIn      = "[ ]"
	infinityStandIn = "1e999999"
)

// number is a float32 of XGBoost's. Old versions write flags as true and false.
type number float32

// UnmarshalJSON implements json.Unmarshaler.
func (n *number) UnmarshalJSON(text []byte) error {
	switch string(text) {
	case nanStandIn:
		*n = number(math.NaN())
	case "true":
		*n = 1
	case "false":
		*n = 0
	default:
		v, err := strconv.ParseFloat(string(text), 32)
		if err != nil && !errors.Is(err, strconv.ErrRange) {
			return &json.UnmarshalTypeError{Value: string(text), Type: reflect.TypeFor[float32]()}
		}
		*n = number(v)
	}
	return nil
}

// decodeJSON is json.Unmarshal with errors that name the line and column of a
// fault in the syntax, and the field of a value that has the wrong type.
func decodeJSON[T xgboostModel | xgboostTree](content []byte, into *T) error {
	err := json.Unmarshal(content, into)
	var syntax *json.SyntaxError
	var mismatch *json.UnmarshalTypeError
	switch {
	case errors.As(err, &syntax):
		return errors.Wrap(err, positionOf(content, syntax.Offset))
	case errors.As(err, &mismatch):
		return errors.Errorf("%s cannot hold %.40s", cmp.Or(mismatch.Field, "it"), mismatch.Value)
	default:
		return errors.WithStack(err)
	}
}

// replaceNonFinite puts the stand-ins into content.
func replaceNonFinite(content []byte) {
	inString := false
	for i := 0; i < len(content); i++ {
		switch c := content[i]; {
		case c == '"':
			inString = !inString
		case inString:
			if c == '\\' {
				i++
			}
		case c == 'N' && bytes.HasPrefix(content[i:], []byte("NaN")):
			copy(content[i:], nanStandIn)
		case c == 'I' && bytes.HasPrefix(content[i:], []byte("Infinity")):
			copy(content[i:], infinityStandIn)
		}
	}
}

// positionOf names the place of the last of the first count bytes.
func positionOf(content []byte, count int64) string {
	read := content[:min(count, int64(len(content)))]
	return fmt.Sprintf("line %d, column %d", 1+bytes.Count(read, []byte("\n")), len(read)-bytes.LastIndexByte(read, '\n')-1)
}
