// Package reprise compiles computation graphs and runs them.
//
// Write a model as plain Go, loops included, with packages graph and nodes, and
// differentiate it with package autodiff. Compile finds what repeats, rolls it
// into loops and shared bodies, and plans all memory ahead. A Func does the same
// for inputs whose shapes vary.
//
// Programs and Funcs are safe to share between goroutines. A run either
// succeeds and assigns all its variables at one moment, or fails and changes
// none. On one kind of CPU the same inputs give the same bits at any number of
// threads.
package reprise
