// Package text normalizes text and cuts it into words, and keeps track of where each byte came from.
package text

import (
	"slices"
	"unicode/utf8"
)

// A Span is a range of bytes.
type Span struct{ Start, End int32 }

// A Piece is valid UTF-8 with, for each byte, the character of the original that it came from.
type Piece struct {
	Bytes []byte
	From  []Span // empty if nobody asks for the origins
}

// untraced is the origin of each byte in a piece that has none.
var untraced = Span{-1, -1}

// Padding is the room that most pieces have past their end, so that a word can be read in one go.
const Padding = 16

// An Original holds the memory for the text that is encoded.
type Original struct {
	bytes []byte
	from  []Span
	ascii int // so many of from still have one byte each, and serve the next text
}

// Piece returns s as a piece, which lasts until the next call.
func (o *Original) Piece(s string, withOrigins bool) Piece {
	o.bytes = append(slices.Grow(o.bytes[:0], len(s)+Padding), s...)
	if !withOrigins {
		return Piece{Bytes: o.bytes}
	}
	if len(o.from) < len(s) {
		o.from, o.ascii = make([]Span, cap(o.bytes)), 0
	}
	from := o.from[:len(s)]
	if isASCII(o.bytes) {
		for ; o.ascii < len(s); o.ascii++ {
			from[o.ascii] = Span{int32(o.ascii), int32(o.ascii + 1)}
		}
		return Piece{o.bytes, from}
	}
	o.ascii = 0
	for at, r := range s {
		span := Span{int32(at), int32(at + utf8.RuneLen(r))}
		for i := span.Start; i < span.End; i++ {
			from[i] = span
		}
	}
	return Piece{o.bytes, from}
}

// Room returns the length of the longest text that o has memory for.
func (o *Original) Room() int { return cap(o.bytes) }

// Slice returns a part of p, which shares its memory.
func (p Piece) Slice(start, end int) Piece {
	if len(p.From) == 0 {
		return Piece{p.Bytes[start:end], p.From}
	}
	return Piece{p.Bytes[start:end], p.From[start:end]}
}

func (p *Piece) originAt(at int) Span {
	if len(p.From) == 0 {
		return untraced
	}
	return p.From[at]
}

// Origin returns where a part of p, not empty, came from.
func (p *Piece) Origin(start, end int) Span { return Span{p.From[start].Start, p.From[end-1].End} }

func (p *Piece) clear() { p.Bytes, p.From = p.Bytes[:0], p.From[:0] }

func (p *Piece) add(q Piece) {
	p.Bytes, p.From = append(p.Bytes, q.Bytes...), append(p.From, q.From...)
}

func (p *Piece) addRune(r rune, from Span) {
	p.Bytes = utf8.AppendRune(p.Bytes, r)
	p.fill(from)
}

func (p *Piece) addString(s string, from Span) {
	p.Bytes = append(p.Bytes, s...)
	p.fill(from)
}

func (p *Piece) fill(from Span) {
	for from != untraced && len(p.From) < len(p.Bytes) {
		p.From = append(p.From, from)
	}
}
