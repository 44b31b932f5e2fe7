package attr

// StopGradient passes its operand on, and differentiation takes it for a constant.
type StopGradient struct{}
