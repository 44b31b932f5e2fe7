package graph

import (
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strings"
	"sync"
)

var registry = struct {
	sync.RWMutex
	ops map[string]*Op
}{ops: map[string]*Op{}}

// Register adds an op to the registry and returns the handle that Apply takes.
// Call it once, when a package starts. It panics if the op has no shape rule,
// a name without a dot, or the name of another op.
func Register(op Op) *Op {
	if op.Name == "" || op.Shape == nil {
		panic(fmt.Sprintf("graph: op %q needs a name and a shape rule", op.Name))
	}
	if !strings.Contains(op.Name, ".") && !registersBuiltIn() {
		panic(fmt.Sprintf("graph: the name %q is kept for built-in ops; put your package before it, as in %q", op.Name, "mypackage."+op.Name))
	}
	registry.Lock()
	defer registry.Unlock()
	if registry.ops[op.Name] != nil {
		panic(fmt.Sprintf("graph: op %q is registered twice", op.Name))
	}
	op.registered = true
	registry.ops[op.Name] = &op
	return &op
}

// registersBuiltIn reports whether this library has called Register.
func registersBuiltIn() bool {
	caller := make([]uintptr, 1)
	runtime.Callers(3, caller)
	frame, _ := runtime.CallersFrames(caller).Next()
	return inLibrary(frame)
}

// Lookup returns the registered op with this name, or nil. Do not change it.
// The names, operands and attributes of built-in ops may differ in a later
// release: build them with package nodes.
func Lookup(name string) *Op {
	registry.RLock()
	defer registry.RUnlock()
	return registry.ops[name]
}

// Ops returns the names of all registered ops, sorted.
func Ops() []string {
	registry.RLock()
	defer registry.RUnlock()
	return slices.Sorted(maps.Keys(registry.ops))
}
