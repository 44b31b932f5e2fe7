package trace

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"strconv"

	"github.com/pkg/errors"
)

// opFields are the fields of an op, each with the function that sets it.
var opFields = map[string]func(*Op, json.RawMessage) error{
	"kind": setKind, "inputs": setInputs, "bytes": setBytes, "cost": setCost,
}

func setKind(op *Op, value json.RawMessage) error {
	if json.Unmarshal(value, &op.Kind) != nil {
		return badField(`"kind"`, value, "a string")
	}
	return nil
}

func setInputs(op *Op, value json.RawMessage) error {
	var items []json.RawMessage
	if json.Unmarshal(value, &items) != nil {
		return badField(`"inputs"`, value, "a list of whole numbers")
	}
	for _, item := range items {
		input, ok := wholeNumber(item)
		if !ok {
			return badField(fmt.Sprintf("input %d", len(op.Inputs)), item, "the index of an op, or a negative number for an outside value")
		}
		op.Inputs = append(op.Inputs, Value{Op: int(input)})
	}
	return nil
}

func setBytes(op *Op, value json.RawMessage) error {
	size, ok := wholeNumber(value)
	if !ok || size < 0 {
		return badField(`"bytes"`, value, "a whole number from 0 to 2^63-1")
	}
	op.Bytes[0] = size
	return nil
}

func setCost(op *Op, value json.RawMessage) error {
	cost, err := strconv.ParseFloat(string(value), 64)
	if err != nil || cost < 0 {
		return badField(`"cost"`, value, "a finite number, 0 or more")
	}
	op.Cost = cost
	return nil
}

// wholeNumber parses an integer, also when it is written as 4096.0 or 4e3.
func wholeNumber(value json.RawMessage) (int64, bool) {
	if n, err := strconv.ParseInt(string(value), 10, 64); err == nil {
		return n, true
	}
	const maxExact = 1 << 53
	x, err := strconv.ParseFloat(string(value), 64)
	return int64(x), err == nil && x == math.Trunc(x) && math.Abs(x) < maxExact
}

func badField(name string, value json.RawMessage, want string) error {
	return errors.Errorf("%s is %.40s; want %s", name, bytes.Join(bytes.Fields(value), []byte(" ")), want)
}
