// Package gorgonia connects Reprise with gorgonia.org/gorgonia and
// gorgonia.org/tensor. It exchanges arrays, imports expression graphs with
// their weights, and offers Reprise's matrix product to unchanged programs.
//
// Arrays and contiguous tensors share memory. An imported model has copies of
// the weights, until WriteBack. Only programs that import this package link
// Gorgonia.
package gorgonia
