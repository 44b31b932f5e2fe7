//go:build !linux

package raw

const hasHugePages = false

func adviseHuge([]byte) {}
