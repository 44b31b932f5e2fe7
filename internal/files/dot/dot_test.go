package dot

import (
	"strings"
	"testing"
)

func TestLabel(t *testing.T) {
	for text, want := range map[string]string{
		`a"]; b [label="`:        `"a\"]; b [label=\"\nnext"`,
		`\N\`:                    `"\\N\\\nnext"`,
		"&lt;é\n\x00\xff":        `"&amp;lt;é���\nnext"`,
		strings.Repeat("é", 121): `"` + strings.Repeat("é", 120) + `…\nnext"`,
	} {
		if got := Label(text, "next"); got != want {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}
