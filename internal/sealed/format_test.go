package sealed

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

type Inner struct {
	_    Growable
	Rate float64
}

func (i Inner) Format(f fmt.State, verb rune) { Format(f, verb, i) }

type Outer struct {
	_    Growable
	Flag bool
	Inner
	Wait   time.Duration
	Names  []string
	Next   *int
	Err    error
	hidden uint8
}

func (o Outer) Format(f fmt.State, verb rune) { Format(f, verb, o) }

func TestFormatPrintsAsFmtWouldWithoutTheField(t *testing.T) {
	number := 7
	value := Outer{Flag: true, Inner: Inner{Rate: 0.125}, Wait: time.Second, Names: []string{"a"}, Next: &number, hidden: 3}

	type Inner struct{ Rate float64 }
	type Outer struct {
		Flag bool
		Inner
		Wait   time.Duration
		Names  []string
		Next   *int
		Err    error
		hidden uint8
	}
	plain := Outer{true, Inner{0.125}, time.Second, []string{"a"}, &number, nil, 3}
	for format := range strings.FieldsSeq("%v %+v %#v %8.2v %q %x %d") {
		if got, want := fmt.Sprintf(format, value), fmt.Sprintf(format, plain); got != want {
			t.Errorf("%s gives %s, want %s", format, got, want)
		}
	}
}
