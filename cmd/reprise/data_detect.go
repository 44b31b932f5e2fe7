package main

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/reprise-ml/reprise/internal/files/npy"
)

var (
	formatsByExtension = map[string]string{
		".csv": "csv", ".tsv": "csv", ".tab": "csv", ".psv": "csv", ".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "jsonl",
		".parquet": "parquet", ".ctf": "ctf", ".idx": "idx", ".npy": "npy", ".npz": "npz",
		".arrow": "arrow", ".arrows": "arrow", ".feather": "arrow", ".xlsx": "xlsx", ".xlsm": "xlsx",
	}
	idxStart  = regexp.MustCompile(`^\x00\x00[\x08\x09\x0b-\x0e]`)
	jsonStart = regexp.MustCompile(`^(\[\s*)?\{`)
	ctfStart  = regexp.MustCompile(`^\d*[ \t]*\|(#|[^\s|\d][^\s|]*\s|[^\s|]+[ \t]+[-+.\d])`)
	npzStart  = regexp.MustCompile(`(?s)^PK\x03\x04.{1,280}\.npy`)
)

// detectFormat goes by a file's magic number, its extension, and last its text.
func detectFormat(path string) string {
	info, err := os.Stat(path)
	if err == nil && info.IsDir() {
		return "images"
	}
	var head []byte
	if err == nil && info.Mode().IsRegular() { // reading a pipe would use it up
		head = readHead(path)
	}
	extension := filepath.Ext(strings.TrimSuffix(strings.ToLower(path), ".gz"))
	// Without zeros and a byte-order mark, UTF-16 looks enough like ASCII.
	text := bytes.TrimLeft(bytes.ReplaceAll(head, []byte{0}, nil), "\ufeff\xff \t\r\n")
	switch {
	case bytes.HasPrefix(head, []byte("PAR1\x15")):
		return "parquet"
	case bytes.HasPrefix(head, []byte(npy.Magic)):
		return "npy"
	case bytes.HasPrefix(head, []byte("ARROW1\x00\x00")), bytes.HasPrefix(head, []byte("\xff\xff\xff\xff")):
		return "arrow"
	case npzStart.Match(head):
		return "npz"
	case bytes.HasPrefix(head, []byte("PK\x03\x04")) && bytes.Contains(head, []byte("xl/")):
		return "xlsx"
	case idxStart.Match(head):
		return "idx"
	case formatsByExtension[extension] != "":
		return formatsByExtension[extension]
	case jsonStart.Match(text):
		return "jsonl"
	case ctfStart.Match(text):
		return "ctf"
	case (extension == ".txt" || extension == ".md") && !looksTabular(text):
		return "text"
	}
	return "csv"
}

// readHead returns the start of a file's content. Its reader reports any fault.
func readHead(path string) []byte {
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	var content io.Reader = io.NewSectionReader(file, 0, 1<<20)
	if plain, err := gzip.NewReader(bufio.NewReader(file)); err == nil {
		content = plain
	}
	head, _ := io.ReadAll(io.LimitReader(content, 64<<10))
	return head
}

// looksTabular reports whether most lines have a delimiter equally often.
func looksTabular(text []byte) bool {
	lines := bytes.FieldsFunc(text, func(r rune) bool { return r == '\n' || r == '\r' })
	for _, delimiter := range []byte("\t,;|") {
		counts := map[int]int{}
		for _, line := range lines {
			n := bytes.Count(line, []byte{delimiter})
			if counts[n]++; n > 0 && counts[n] > 1 && 3*counts[n] >= 2*len(lines) {
				return true
			}
		}
	}
	return false
}
