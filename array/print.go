package array

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

const (
	// An array of more than mostShown elements shows only endsShown positions at each end of each axis.
	mostShown, endsShown = 256, 3
	// mostLines bounds the text of an array with many short axes.
	mostLines = 250
	lineWidth = 100
)

// String formats the type, the shape and the first elements on one line, as in
// "float32[2 2] [1 2 3 4]".
func (a *Array) String() string {
	const most = 24
	elements := make([]string, min(a.size, most))
	for i := range elements {
		elements[i] = a.element(i)
	}
	if a.size > most {
		elements = append(elements, "…")
	}
	return fmt.Sprintf("%v%v %v", a.dtype, a.shape, elements)
}

// Format has fmt print the array by rows, as NumPy does, and leave out the middle
// of each axis of a large one. Verbs other than %v get the one line of String.
//
//	float32[3] [1 2 3]
//
//	float32[2 2]
//	[[  1 2.5]
//	 [ -3   4]]
func (a *Array) Format(f fmt.State, verb rune) {
	if verb != 'v' || a.size == 0 || a.Rank() == 0 {
		fmt.Fprintf(f, fmt.FormatString(f, verb), a.String())
		return
	}
	p := printer{Array: a}
	if p.block(0, 0); a.Rank() == 1 {
		fmt.Fprintf(f, "%v%v %s", a.dtype, a.shape, p.text.String())
		return
	}
	aligned := printer{Array: a, width: p.widest}
	aligned.block(0, 0)
	fmt.Fprintf(f, "%v%v\n%s", a.dtype, a.shape, aligned.text.String())
}

func (a *Array) element(i int) string {
	switch a.dtype {
	case Float64:
		return fmt.Sprint(a.Float(i))
	case Int32:
		return fmt.Sprint(Data[int32](a)[i])
	case Int64:
		return fmt.Sprint(Data[int64](a)[i])
	case Bool:
		return fmt.Sprint(Data[bool](a)[i])
	case String:
		return fmt.Sprintf("%.40q", Data[string](a)[i])
	default:
		return fmt.Sprint(float32(a.Float(i)))
	}
}

type printer struct {
	*Array
	text          strings.Builder
	width, widest int // that elements are padded to, and that they have
	lines, column int
}

// block writes the part that starts at an element, and has the axes from one on.
func (p *printer) block(axis, first int) {
	if axis == p.Rank() {
		text := p.element(first)
		p.widest = max(p.widest, utf8.RuneCountInString(text))
		p.write(fmt.Sprintf("%*s", p.width, text))
		return
	}
	length, stride := p.shape[axis], p.shape[axis+1:].Size()
	p.write("[")
	for i := 0; i < length; i++ {
		if i > 0 {
			p.separate(axis)
		}
		switch {
		case i > 0 && p.lines > mostLines:
			p.write("...")
			i = length
		case i == endsShown && length > 2*endsShown && p.size > mostShown:
			p.write("...")
			i = length - endsShown - 1
		default:
			p.block(axis+1, first+i*stride)
		}
	}
	p.write("]")
}

// separate writes what stands between two positions of an axis.
func (p *printer) separate(axis int) {
	breaks := min(p.Rank()-1-axis, 2)
	if breaks == 0 && p.column+p.width < lineWidth {
		p.write(" ")
		return
	}
	p.text.WriteString(strings.Repeat("\n", max(breaks, 1)))
	p.lines, p.column = p.lines+1, 0
	p.write(strings.Repeat(" ", axis+1))
}

func (p *printer) write(text string) {
	p.text.WriteString(text)
	p.column += len(text)
}
