package nodes

// These implement the interfaces of package attr through which the ONNX exporter reads attributes.

func (s scoring) Scores() (scale float64, causal bool)            { return s.scale, s.causal }
func (s standardizing) Standard() (epsilon float64, centred bool) { return s.epsilon, s.centred }

func (l lookup) Table() (tokens []string, unknown int) {
	tokens = make([]string, l.vocabulary.Len())
	for token, id := range l.vocabulary.ids {
		tokens[id] = token
	}
	return tokens, int(l.unknown)
}
