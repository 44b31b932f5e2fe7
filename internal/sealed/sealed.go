// Package sealed keeps parts of public types out of the API.
package sealed

// Box holds what a public type offers only to this module. The type embeds it
// under an unexported alias, so that nothing but [Open] reaches the content.
type Box[T any] struct{ content T }

// Holder is a type that embeds a Box.
type Holder[T any] interface{ open() T }

// New returns a box that holds content.
func New[T any](content T) Box[T] { return Box[T]{content} }

// Open returns the content of the box that h embeds.
func Open[T any](h Holder[T]) T { return h.open() }

func (b Box[T]) open() T { return b.content }

// Growable is a blank first field that lets a public struct gain fields of any type
// without breaking its users: they can neither compare it with == nor write it
// without field names. It takes no memory.
type Growable [0]func()
