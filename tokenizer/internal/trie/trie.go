// Package trie finds the keys with which a text starts.
package trie

import (
	"bytes"
	"cmp"
	"iter"
	"slices"
	"strings"
)

// A Trie is a fixed set of keys. The children of a node lie side by side.
type Trie struct {
	root   node
	nodes  []node
	labels []byte     // the byte that leads to each node
	roots  [256]int32 // the node of each first byte, or 0
}

type node struct {
	children, end int32
	key           int32 // the index of the key that ends here, or -1
}

// New returns a trie of the keys. Of equal keys the last counts, and an empty one is never found.
func New(keys []string) *Trie {
	order := make([]int32, len(keys))
	for i := range order {
		order[i] = int32(i)
	}
	slices.SortFunc(order, func(a, b int32) int { return cmp.Or(strings.Compare(keys[a], keys[b]), int(a-b)) })

	// Until its turn comes, a node holds its range of order, and its depth as the key.
	count := countNodes(keys, order)
	t := &Trie{nodes: make([]node, 1, count), labels: make([]byte, 1, count)}
	t.nodes[0].end = int32(len(keys))
	for n := 0; n < len(t.nodes); n++ {
		at, end, depth := t.nodes[n].children, t.nodes[n].end, t.nodes[n].key
		done := node{children: int32(len(t.nodes)), key: -1}
		for ; at < end && len(keys[order[at]]) == int(depth); at++ {
			done.key = order[at]
		}
		for at < end {
			first, label := at, keys[order[at]][depth]
			for at < end && keys[order[at]][depth] == label {
				at++
			}
			t.nodes, t.labels = append(t.nodes, node{first, at, depth + 1}), append(t.labels, label)
		}
		done.end = int32(len(t.nodes))
		t.nodes[n] = done
	}
	return t.from(t.nodes[0])
}

// countNodes counts the distinct starts of the keys, which order sorts.
func countNodes(keys []string, order []int32) int {
	count, last := 1, ""
	for _, i := range order {
		shared := 0
		for shared < min(len(last), len(keys[i])) && last[shared] == keys[i][shared] {
			shared++
		}
		count, last = count+len(keys[i])-shared, keys[i]
	}
	return count
}

func (t *Trie) from(root node) *Trie {
	below := &Trie{root: root, nodes: t.nodes, labels: t.labels}
	for child := root.children; child < root.end; child++ {
		below.roots[t.labels[child]] = child
	}
	return below
}

// After returns a trie of what follows the prefix in the keys that have it. It shares the memory of t.
func (t *Trie) After(prefix string) *Trie {
	for i := range len(prefix) {
		child := t.roots[prefix[i]]
		if child == 0 {
			return t.from(node{})
		}
		t = t.from(t.nodes[child])
	}
	return t
}

// Find returns the index of a key.
func (t *Trie) Find(key []byte) (index int32, ok bool) {
	if len(key) == 0 {
		return 0, false
	}
	index, length := t.Longest(key)
	return index, length == len(key)
}

// Skip returns how many bytes at the start of a text begin no key.
func (t *Trie) Skip(text []byte) int {
	firsts := t.labels[t.root.children:t.root.end]
	if len(firsts) == 1 { // as the special tokens of most models have
		if at := bytes.IndexByte(text, firsts[0]); at >= 0 {
			return at
		}
		return len(text)
	}
	for at, b := range text {
		if t.roots[b] != 0 {
			return at
		}
	}
	return len(text)
}

// Prefixes yields the index and length of each key with which a text starts, the shortest first.
// The text must not be empty.
func (t *Trie) Prefixes(text []byte) iter.Seq2[int32, int] {
	return func(yield func(int32, int) bool) {
		for n, length := t.roots[text[0]], 1; n != 0; length++ {
			at := t.nodes[n]
			if at.key >= 0 && !yield(at.key, length) || length == len(text) {
				return
			}
			child := bytes.IndexByte(t.labels[at.children:at.end], text[length])
			if child < 0 {
				return
			}
			n = at.children + int32(child)
		}
	}
}

// Longest returns the last of [Trie.Prefixes], or a length of 0.
func (t *Trie) Longest(text []byte) (key int32, length int) {
	for k, l := range t.Prefixes(text) {
		key, length = k, l
	}
	return key, length
}
