package ir

import (
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/lists"
)

// Text prints a region under a name, and after it each region inside, once:
//
//	main(p0 float32[2 3], p1 float32[3]):
//	  v0 float32[2 3] = add p0 p1
//	  v1 float32[2 3] = scale<0.5> v0
//	  return v1
//
// Attributes stand in angle brackets, and constants in place of their names.
func Text(name string, r *graph.Region) string {
	p := printer{names: map[*graph.Region]string{r: name}, regions: []*graph.Region{r}}
	for i := 0; i < len(p.regions); i++ {
		p.region(p.regions[i])
	}
	return p.text.String()
}

// AttrsText prints the attributes of n as Text does.
func AttrsText(n *graph.Node) string { return (&printer{names: map[*graph.Region]string{}}).attrs(n) }

type printer struct {
	text    strings.Builder
	regions []*graph.Region
	names   map[*graph.Region]string
}

func (p *printer) region(r *graph.Region) {
	names, values := make([]string, len(r.Nodes())), 0
	for i, n := range r.Nodes() {
		switch {
		case i < len(r.Params()):
			names[i] = fmt.Sprint("p", i)
		case n.Constant() != nil:
			names[i] = constantText(n.Constant())
		default:
			names[i], values = fmt.Sprint("v", values), values+1
		}
	}
	declare := func(nodes []*graph.Node) string {
		return strings.Join(lists.Map(nodes, func(n *graph.Node) string { return names[n.ID()] + " " + n.Type().String() }), ", ")
	}
	fmt.Fprintf(&p.text, "%s(%s):\n", p.names[r], declare(r.Params()))
	for _, n := range r.Nodes()[len(r.Params()):] {
		if n.Index() == 0 && n.Constant() == nil {
			fmt.Fprintf(&p.text, "  %s = %s%s %s\n", declare(n.Outputs()), n.Op().Name, p.attrs(n), strings.Join(LookUp(names, n.Inputs()), " "))
		}
	}
	fmt.Fprintf(&p.text, "  return %s\n", strings.Join(LookUp(names, r.Results()), " "))
}

func constantText(c *array.Array) string {
	const shown = 4
	switch {
	case c.Rank() == 0 && c.DType().IsNumber():
		return fmt.Sprint(c.Float(0))
	case c.Size() <= shown:
		return "(" + c.String() + ")"
	default:
		return "(" + graph.TypeOf(c).String() + " …)"
	}
}

// attrs prints the fields that are set. Attributes are any comparable value, so this takes reflection.
func (p *printer) attrs(n *graph.Node) string {
	if n.Attrs() == nil {
		return ""
	}
	text := p.value(reflect.ValueOf(n.Attrs()))
	if text == "" {
		return ""
	}
	return "<" + text + ">"
}

func (p *printer) value(v reflect.Value) string {
	if v.CanInterface() {
		switch value := v.Interface().(type) {
		case *graph.Region:
			return p.nameOf(value)
		case fmt.Stringer:
			return value.String()
		}
	}
	switch v.Kind() {
	case reflect.Pointer: // Its address would differ from run to run.
		return v.Type().String()
	case reflect.String:
		return strconv.Quote(v.String())
	case reflect.Struct:
		var fields []string
		for field, value := range v.Fields() {
			if name := strings.ToLower(field.Name); value.Kind() == reflect.Bool && value.Bool() {
				fields = append(fields, name)
			} else if !value.IsZero() {
				fields = append(fields, name+"="+p.value(value))
			}
		}
		return strings.Join(fields, " ")
	default:
		return fmt.Sprint(v)
	}
}

func (p *printer) nameOf(r *graph.Region) string {
	if p.names[r] == "" {
		p.names[r], p.regions = fmt.Sprint("r", len(p.regions)), append(p.regions, r)
	}
	return p.names[r]
}
