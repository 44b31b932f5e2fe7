package hlo

// While replaces the states by what body makes of them, for as long as goesOn gives true. Both may use older values.
func While(states []Value, goesOn func(states []Value) Value, body Body) []Value {
	m, types := states[0].m, TypesOf(states)
	condition, _ := m.region(types, func(states []Value) []Value { return []Value{goesOn(states)} })
	turn, _ := m.region(types, body)
	return m.emit("stablehlo.while", states, []string{condition, turn}, "", types)
}

// For is While for a fixed number of turns. It gives body the turn, as an int32 from 0, in the
// form from which XLA can tell their number, so that a GPU need not ask the host after each.
func For(turns int, states []Value, body func(turn Value, states []Value) []Value) []Value {
	return While(append([]Value{states[0].m.Scalar(I32, 0)}, states...),
		func(s []Value) Value { return s[0].Lt(s[0].Like(float64(turns))) },
		func(s []Value) []Value { return append([]Value{s[0].Shift(1)}, body(s[0], s[1:])...) })[1:]
}

// If runs one of two branches, by the bool scalar v. Both may use older values.
func (v Value) If(then, otherwise func() []Value) []Value {
	first, types := v.m.region(nil, func([]Value) []Value { return then() })
	second, _ := v.m.region(nil, func([]Value) []Value { return otherwise() })
	return v.m.emit("stablehlo.if", []Value{v}, []string{first, second}, "", types)
}

// Barrier returns the values once all are computed, and hides from XLA where they came from.
func Barrier(values ...Value) []Value {
	return values[0].m.emit("stablehlo.optimization_barrier", values, nil, "", TypesOf(values))
}
