package tokenizer

import (
	"maps"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/internal/sealed"
	"github.com/reprise-ml/reprise/tokenizer/internal/jinja"
)

// A Message is one turn of a conversation.
type Message struct {
	_ sealed.Growable
	// Role is who speaks: usually "system", "user" or "assistant".
	Role    string
	Content string
}

// ChatOptions are the options of [Tokenizer.Chat].
type ChatOptions struct {
	_ sealed.Growable
	// NoGenerationPrompt leaves out the start of the assistant's answer, as for a text to train on.
	NoGenerationPrompt bool
	// Variables are further values for the template, such as "enable_thinking" or "tools".
	Variables map[string]any
}

// Chat lays a conversation out by the model's chat template, and ends it with the start of the
// assistant's answer. Encode the result with [EncodeOptions.NoSpecialTokens].
func (t *Tokenizer) Chat(messages []Message, options ChatOptions) (string, error) {
	if t.chatTemplate == "" {
		return "", errors.Errorf("the model has no chat template: there is no %s, and no chat_template in %s", templateFile, configFile)
	}
	turns := make([]any, len(messages))
	for i, m := range messages {
		turns[i] = map[string]any{"role": m.Role, "content": m.Content}
	}
	variables := map[string]any{"messages": turns, "add_generation_prompt": !options.NoGenerationPrompt, "tools": jinja.None, "documents": jinja.None}
	for name, token := range t.roles {
		variables[name] = token
	}
	maps.Copy(variables, options.Variables)
	text, err := jinja.Render(t.chatTemplate, variables)
	return text, errors.Wrap(err, "the chat template")
}
