package nodes

import (
	"maps"
	"slices"
	"strings"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/graph"
)

const ellipsis = "..."

// parseEinsum labels the axes of the operands and of the result.
func parseEinsum(equation string, operands []graph.Type) (einsum, error) {
	e := einsum{lengths: map[label]int{}}
	inputs, result, explicit := strings.Cut(strings.ReplaceAll(equation, " ", ""), "->")
	terms := strings.Split(inputs, ",")
	if len(terms) != len(operands) {
		return e, errors.Errorf("the equation has %d operands, and %d are given", len(terms), len(operands))
	}
	unnamed := 0
	for i, term := range terms {
		rank := len(operands[i].Shape)
		spare := max(rank-len(term)+len(ellipsis), 0)
		labels, err := labelsOf(term, spare)
		if err != nil {
			return e, err
		}
		if len(labels) != rank {
			return e, errors.Errorf("operand %d has %d axes, and %q names %d", i, rank, term, len(labels))
		}
		if err := e.addOperand(labels, operands[i]); err != nil {
			return e, errors.Wrapf(err, "operand %d", i)
		}
		if strings.Contains(term, ellipsis) {
			unnamed = max(unnamed, spare)
		}
	}
	if !explicit {
		result = e.implicitResult(inputs)
	}
	if err := e.setResult(result, unnamed); err != nil {
		return e, err
	}
	return e, sameNumbers(operands)
}

// labelsOf reads one term, whose ellipsis, if it has one, stands for unnamed axes.
func labelsOf(term string, unnamed int) ([]label, error) {
	before, after, found := strings.Cut(term, ellipsis)
	for _, r := range before + after {
		if (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') {
			return nil, errors.Errorf("%q has the character %q; a term has ASCII letters and at most one %q", term, r, ellipsis)
		}
	}
	labels := []label(before)
	for i := -unnamed; found && i < 0; i++ {
		labels = append(labels, label(i))
	}
	return append(labels, []label(after)...), nil
}

func (e *einsum) addOperand(labels []label, t graph.Type) error {
	for axis, l := range labels {
		length, own := t.Shape[axis], t.Shape[slices.Index(labels, l)]
		switch earlier, seen := e.lengths[l]; {
		case length != own:
			return errors.Errorf("the diagonal %q has sides of %d and %d", l, own, length)
		case !seen || earlier == 1:
			e.lengths[l] = length
		case length != earlier && length != 1:
			return errors.Errorf("axis %d has length %d, and an earlier operand has %d there", axis, length, earlier)
		}
	}
	e.inputs = append(e.inputs, labels)
	return nil
}

func (e *einsum) implicitResult(inputs string) string {
	result := []label(ellipsis)
	for _, l := range slices.Sorted(maps.Keys(e.lengths)) {
		if l > 0 && strings.Count(inputs, string(l)) == 1 {
			result = append(result, l)
		}
	}
	return string(result)
}

func (e *einsum) setResult(term string, unnamed int) (err error) {
	if e.output, err = labelsOf(term, unnamed); err != nil {
		return err
	}
	for i, l := range e.output {
		if _, ok := e.lengths[l]; !ok {
			return errors.Errorf("the result has the letter %q, which no operand has", l)
		}
		if slices.Index(e.output, l) != i {
			return errors.Errorf("the result has the letter %q twice", l)
		}
	}
	return nil
}
