//go:build !amd64

package kernel

func otherWords() []wordsCase { return nil }

func activeLevels() float32 { return 127 }
