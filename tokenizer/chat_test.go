package tokenizer_test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/reprise-ml/reprise/tokenizer"
)

var conversation = []tokenizer.Message{{Role: "system", Content: " Be brief. "}, {Role: "user", Content: "Why <b>'é'</b>?"}}

func chat(t *testing.T, template string, options tokenizer.ChatOptions) (string, error) {
	return load(t, folder("vocab.txt", words, "chat_template.jinja", template)).Chat(conversation, options)
}

// The results are those of transformers.
func TestChatTemplates(t *testing.T) {
	for template, want := range map[string]string{
		"{% for m in messages %}\n  {% if loop.first %}\n{{ cls_token }}{% endif %}\n{{ m.role }}\n{% endfor %}\n": "[CLS]system\nuser\n",
		"{% for m in messages %}\r\n{{ m.role }}\r\n{% endfor %}\r\n":                                              "system\nuser\n",

		`{{ messages[0]['content'] | trim + '\n' + messages[-1].content.split(' ')[0] }}`:                         "Be brief.\nWhy",
		`{{ messages[1:] | length }}{% if add_generation_prompt and tools is none %}>{% endif %}`:                 "1>",
		`{{ messages[1].content | tojson }} {{ {"a": [1, true]} | tojson }}`:                                      `"Why <b>'é'</b>?" {"a": [1, true]}`,
		`{{ {"a": [1]} | tojson(indent=1) }}`:                                                                     "{\n \"a\": [\n  1\n ]\n}",
		`{% if true %} {% endif %}a {% if true %}b{% endif %}`:                                                    " a b",
		"a\n  {# c #}\n  {%+ if true %}\nb{{ '\n {% x %}' }}{% endif %}":                                          "a\n  b\n {% x %}",
		`{{ 'x' + ('a' if 0 else 'b' if 1 else 'c') + ('d' if 0) }}{% for m in messages if m.x %}!{% endfor %}`:   "xb",
		`{% set x = None %}{{ x }} {{ x is defined }} {{ y is none }} {{ y is false }} {{ {}.get('y') is none }}`: "None True False False True",
		`{{ messages | reverse | map(attribute='role') | join }} {{ ['b', 'a', 'c'] | reverse | join }}`:          "usersystem cab",
		`{{ ' a b'.split()[1] }}{{ 'aXa'.replace('a', 'b') }}{{ '\u00a0c'.strip() }}{{ 'd\x1f' | trim }}`:         "bbXbcd",
		`{% generation %}a{% endgeneration %}{{ strftime_now("%d %b %Y") | length }}`:                             "a11",
	} {
		if got, err := chat(t, template, tokenizer.ChatOptions{}); err != nil || got != want {
			t.Errorf("%q gives %q and the error %v, want %q", template, got, err, want)
		}
	}
}

func TestChatOptions(t *testing.T) {
	options := tokenizer.ChatOptions{NoGenerationPrompt: true, Variables: map[string]any{"mood": "calm"}}
	if got, err := chat(t, "{{ add_generation_prompt }} {{ mood }}", options); err != nil || got != "False calm" {
		t.Errorf("got %q and the error %v", got, err)
	}
}

func TestChatTemplateInTheConfig(t *testing.T) {
	template := strconv.Quote("{{ messages[1].role }}")
	for _, value := range []string{template, `[{"name": "rag", "template": "x"}, {"name": "default", "template": ` + template + `}]`} {
		tok := load(t, folder("vocab.txt", words, config, `{"chat_template": `+value+`}`))
		if got, err := tok.Chat(conversation, tokenizer.ChatOptions{}); err != nil || got != "user" {
			t.Errorf("%s gives %q and the error %v", value, got, err)
		}
	}
}

func TestChatErrors(t *testing.T) {
	for template, want := range map[string]string{
		"": "has no chat template",
		`{{ raise_exception("Roles must " + "alternate") }}`: "the chat template: Roles must alternate",
		`{% novel %}`:                  "novel",
		`{{ 1 | novel }}`:              "novel",
		`{% include "chat_test.go" %}`: "chat_test.go",
	} {
		if _, err := chat(t, template, tokenizer.ChatOptions{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives the error %v, want %q", template, err, want)
		}
	}
}
