package pretrained

import (
	"context"

	"github.com/reprise-ml/reprise/pretrained/arch"
)

// generationConfig is what generation_config.json says, or in older models config.json.
type generationConfig struct {
	ends     []int
	defaults GenerateOptions
}

// GenerateDefaults returns the options that transformers would use for the model:
// those of its generation_config.json, and else greedy, with a top-k of 50 for sampling.
func (m *Model) GenerateDefaults(ctx context.Context) (GenerateOptions, error) {
	config, err := m.generation.get(ctx, m.readGenerationConfig)
	if err != nil {
		return GenerateOptions{}, wrap(err)
	}
	return config.defaults, nil
}

func (m *Model) readGenerationConfig(ctx context.Context) (*generationConfig, error) {
	c, err := m.config(ctx, "generation_config.json")
	if c == nil && err == nil {
		c, err = m.config(ctx, "config.json")
	}
	if c == nil {
		return nil, err
	}
	g := &generationConfig{ends: oneOrMany[int](c, "eos_token_id"), defaults: GenerateOptions{
		Tokens: arch.Get(c, "max_new_tokens", 0), TopK: arch.Get(c, "top_k", 50), TopP: arch.Get(c, "top_p", 1.0),
		RepetitionPenalty: arch.Get(c, "repetition_penalty", 1.0),
	}}
	if arch.Get(c, "do_sample", false) {
		g.defaults.Temperature = arch.Get(c, "temperature", 1.0)
	}
	for _, key := range []string{"num_beams", "num_beam_groups", "typical_p", "guidance_scale", "encoder_repetition_penalty"} {
		arch.Only(c, key, 1.0)
	}
	for _, key := range []string{
		"min_length", "min_new_tokens", "no_repeat_ngram_size", "encoder_no_repeat_ngram_size", "min_p", "epsilon_cutoff", "eta_cutoff", "penalty_alpha",
	} {
		arch.Only(c, key, 0.0)
	}
	arch.Only(c, "token_healing", false)
	c.Without("bad_words_ids", "force_words_ids", "suppress_tokens", "begin_suppress_tokens", "sequence_bias", "stop_strings", "top_h",
		"forced_bos_token_id", "forced_eos_token_id", "exponential_decay_length_penalty", "dola_layers", "watermarking_config")
	return g, c.Err()
}
