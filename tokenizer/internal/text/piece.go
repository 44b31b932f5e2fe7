// Package text normalizes text and cuts it into words, and keeps track of where each byte came from.
package text

import "unicode/utf8"

// A Span is a range of bytes in the original text.
type Span struct{ Start, End int32 }

// A Piece is valid UTF-8 with, for each byte, the character of the original that it came from.
type Piece struct {
	Bytes []byte
	From  []Span
}

// Set makes p the original text s, in p's own memory.
func (p *Piece) Set(s string) {
	p.Bytes = append(p.Bytes[:0], s...)
	if cap(p.From) < len(s) {
		p.From = make([]Span, cap(p.Bytes))
	}
	from := p.From[:len(s)]
	for at := 0; at < len(s); {
		if s[at] < utf8.RuneSelf {
			from[at] = Span{int32(at), int32(at + 1)}
			at++
			continue
		}
		_, size := utf8.DecodeRuneInString(s[at:])
		span := Span{int32(at), int32(at + size)}
		for ; at < int(span.End); at++ {
			from[at] = span
		}
	}
	p.From = from
}

// Slice returns a part of p, which shares its memory.
func (p Piece) Slice(start, end int) Piece { return Piece{p.Bytes[start:end], p.From[start:end]} }

// Origin returns where a part of p, not empty, came from.
func (p Piece) Origin(start, end int) Span { return Span{p.From[start].Start, p.From[end-1].End} }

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
	for len(p.From) < len(p.Bytes) {
		p.From = append(p.From, from)
	}
}

// runes yields each character and its origin.
func (p Piece) runes(yield func(rune, Span) bool) {
	for at := 0; at < len(p.Bytes); {
		r, size := utf8.DecodeRune(p.Bytes[at:])
		if !yield(r, p.From[at]) {
			return
		}
		at += size
	}
}
