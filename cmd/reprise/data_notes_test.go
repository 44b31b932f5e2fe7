package main

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

func TestDataWarningsNameFlagsThatSettleThem(t *testing.T) {
	for _, test := range []struct{ content, named, flags, want string }{
		{"k,n\na,1\nb,2\nTotal,3\n", "-total no", "-total no", `"sum":6`},
		{"k,n\na,1\nb,2\nTotal,9\n", "-total yes", "-total yes", `"sum":3`},
		{"k,n\nEU,1\nNA,2\n", "-missing-spellings", "-missing-spellings NA -missing drop", `"sum":1`},
		{"k,n\nEU,1\nNA,2\nUS,NA\n", "-verbatim", "-verbatim k -missing drop", `"sum":3`},
		{"k,2020\na,1\nb,2\n", "-header", "-header yes", `"sum":3`},
		{"k,n\n1,$1\n2,€4\n", "-float", "-float n -text k", `"sum":5`},
		{"n\nask\nask\n4\n", "-missing-spellings", "-missing-spellings ask -header yes", `"sum":4`},
	} {
		args := []string{"data", "-json", dataFile(t, "t.csv", test.content)}
		if code, stdout, stderr := invoke(t, args...); code != exitOK || !json.Valid([]byte(stdout)) || !strings.Contains(stderr, test.named) {
			t.Errorf("%+v: exit %d, stdout %q, stderr %q", test, code, stdout, stderr)
		}
		if _, stdout, stderr := invoke(t, append(args, strings.Fields(test.flags)...)...); strings.Contains(stderr, test.named) || !strings.Contains(stdout, test.want) {
			t.Errorf("%+v with the flags: stdout %q, stderr %q", test, stdout, stderr)
		}
	}
}

func TestDataMessagesAreShort(t *testing.T) {
	row := func(cell string) string { return strings.Repeat(cell+",", 200) + cell + "\n" }
	long := strings.Repeat("word ", 400)
	header := ""
	for i := range 200 {
		header += fmt.Sprint(i, long, ",")
	}
	header += "last\n"
	for name, test := range map[string]struct{ content, flags string }{
		"no such column": {header + row("1"), "-columns score"},
		"odd cells":      {header + row("1") + row("2") + row(long), ""},
		"mixed columns":  {header + row("1") + row("a") + row("b"), "-header yes"},
		"equal names":    {row(long) + row("1"), ""},
		"no rows":        {row(long), ""},
		"bad lines":      {header + strings.Repeat(row("1")+row("2")+"3\n", 40), "-bad-lines 99"},
	} {
		_, _, stderr := invoke(t, append([]string{"data", "-json", dataFile(t, "t.csv", test.content)}, strings.Fields(test.flags)...)...)
		if stderr == "" || len(stderr) > 1000 || strings.Count(stderr, "\n") > 6 {
			t.Errorf("%s: %d bytes: %.1500s", name, len(stderr), stderr)
		}
	}
}
