// Package tests holds the tests that span several packages.
package tests
