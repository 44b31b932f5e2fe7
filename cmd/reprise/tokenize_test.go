package main

import (
	"bufio"
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const platesTokenizer = "../../tokenizer/testdata/plates"

func TestTokenize(t *testing.T) {
	const three = "[2, 8, 3]\n[2, 3]\n[2, 9, 6, 3]\n"
	for _, test := range []struct {
		flags, input   string
		code           int
		stdout, stderr string
	}{
		{"", "thin\n\nplates\n", exitOK, three, ""},
		{"", "\ufeffthin\r\n\r\nplates", exitOK, three, ""},
		{"", "\xff\xfeo\x00f\x00", exitOK, "[2, 7, 3]\n", ""},
		{"", "", exitOK, "", ""},
		{"", strings.Repeat("x", 3*textBuffer), exitOK, "[2, 1, 3]\n", ""},
		{"-jsonl", `"thin\nplate"` + "\r\n", exitOK, "[2, 8, 9, 3]\n", ""},
		{"-no-special -max-length 1", "thin plates", exitOK, "[8]\n", ""},
		{"-no-special -json", "plates", exitOK, `{"ids":[9,6],"tokens":["plate","##s"],"offsets":[[0,5],[5,6]]}` + "\n", ""},
		{"", "thin\ncaf\xe9\n", exitFailure, "[2, 8, 3]\n", "line 2: the text is not UTF-8"},
		{"-jsonl", "null\n", exitFailure, "", "line 1: with -jsonl a line is a JSON string"},
		{"-revision v1", "", exitFailure, "", "has no revision"},
		{"-max-length -1", "", exitUsage, "", "cannot be negative"},
	} {
		path := filepath.Join(t.TempDir(), "texts")
		if err := os.WriteFile(path, []byte(test.input), 0o600); err != nil {
			t.Fatal(err)
		}
		code, stdout, stderr := invoke(t, append([]string{"tokenize", platesTokenizer, path}, strings.Fields(test.flags)...)...)
		if code != test.code || stdout != test.stdout || !strings.Contains(stderr, test.stderr) {
			t.Errorf("%s on %.30q: exit %d, stdout %q, stderr %q", test.flags, test.input, code, stdout, stderr)
		}
	}
}

func TestTokenizeAnswersEachLineAndStopsWhileItWaits(t *testing.T) {
	stdin, typed, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer stdin.Close()
	defer typed.Close()
	defer func(usual *os.File) { os.Stdin = usual }(os.Stdin)
	os.Stdin = stdin
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	results, stdout := io.Pipe()
	code := make(chan int)
	go func() {
		exit := dispatch(ctx, []string{"tokenize", platesTokenizer}, stdout, io.Discard)
		stdout.Close()
		code <- exit
	}()
	if _, err := typed.WriteString("thin\npla"); err != nil {
		t.Fatal(err)
	}
	if line, err := bufio.NewReader(results).ReadString('\n'); line != "[2, 8, 3]\n" {
		t.Errorf("got %q and the error %v", line, err)
	}
	cancel()
	if exit := <-code; exit != exitInterrupted {
		t.Errorf("exit %d", exit)
	}
}
