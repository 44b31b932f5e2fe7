//go:build !linux

package main

// pin does nothing here, so each program is limited by its own thread count.
func pin(int) error { return nil }
