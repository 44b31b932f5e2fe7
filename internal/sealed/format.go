package sealed

import (
	"fmt"
	"reflect"
	"strings"
)

// Format prints v, a struct, as package fmt would if it had no [Growable] field.
// It is the body of the Format method of such a struct. fmt shows a pointer to one
// without the "&", since a method cannot tell.
func Format[T any](f fmt.State, verb rune, v T) {
	named := reflect.TypeFor[T]()
	var fields []reflect.StructField
	for field := range named.Fields() {
		if field.Type != reflect.TypeFor[Growable]() {
			field.Anonymous = false // so that the twin has no methods
			fields = append(fields, field)
		}
	}
	// Growable is first and takes no memory, so the twin's fields lie where those of v do.
	twin := reflect.NewAt(reflect.StructOf(fields), reflect.ValueOf(&v).UnsafePointer()).Elem()
	text := fmt.Sprintf(fmt.FormatString(f, verb), twin.Interface())
	if rest, hasType := strings.CutPrefix(text, twin.Type().String()); hasType { // under %#v
		text = named.String() + rest
	}
	_, _ = fmt.Fprint(f, text) // A Formatter has nowhere to report to.
}
