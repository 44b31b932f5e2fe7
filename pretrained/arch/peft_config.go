package arch

import (
	"bytes"
	"encoding/json"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"
)

// peftSettings are those of adapter_config.json that change the numbers.
type peftSettings struct {
	task     Task // SavedTask if they name none
	alpha    float64
	alphas   []alphaPattern // the first that matches a layer counts
	rootRank bool
	dora     bool
}

type alphaPattern struct {
	layers *regexp.Regexp
	alpha  float64
}

var peftTasks = map[string]Task{
	"FEATURE_EXTRACTION": Features, "SEQ_CLS": Classify, "TOKEN_CLS": ClassifyTokens, "QUESTION_ANS": AnswerSpan, "CAUSAL_LM": PredictNext,
}

// knownPeftSettings are read, or matter only to training, or show in the weights that were saved.
var knownPeftSettings = strings.Fields(`peft_type task_type auto_mapping lora_alpha alpha_pattern use_rslora use_dora init_lora_weights
	base_model_name_or_path revision peft_version inference_mode lora_dropout eva_config megatron_core qalora_group_size
	r rank_pattern target_modules exclude_modules layers_to_transform layers_pattern fan_in_fan_out bias modules_to_save`)

func readPeftSettings(c *Config) peftSettings {
	if Get(c, "peft_type", "") != "LORA" {
		c.Refuse("peft_type", `only "LORA" is supported`)
	}
	// peft gains a variant with nearly every release, and each is off while its setting is empty.
	for _, key := range slices.Sorted(maps.Keys(c.values)) {
		if !slices.Contains(knownPeftSettings, key) && string(c.values[key]) != "false" {
			c.Without(key)
		}
	}
	if start := Get[json.RawMessage](c, "init_lora_weights", nil); !slices.Contains([]string{"", "true", "false", `"gaussian"`, `"eva"`, `"orthogonal"`}, string(start)) {
		c.Refuse("init_lora_weights", "that start changes the base model's weights too; save the result of merge_and_unload")
	}
	s := peftSettings{
		alpha: Get(c, "lora_alpha", 8.0), alphas: readAlphaPatterns(c), rootRank: Get(c, "use_rslora", false), dora: Get(c, "use_dora", false),
	}
	if class := Get(c.Section("auto_mapping"), "base_model_class", ""); c.Has("task_type") {
		if s.task = peftTasks[Get(c, "task_type", "")]; s.task == SavedTask {
			c.Refuse("task_type", "the supported ones are "+strings.Join(slices.Sorted(maps.Keys(peftTasks)), ", "))
		}
	} else if class != "" {
		s.task = taskOf(class)
	}
	return s
}

// readAlphaPatterns keeps the order of the file, which a map would lose.
func readAlphaPatterns(c *Config) (patterns []alphaPattern) {
	const key = "alpha_pattern"
	alphas := Get[map[string]float64](c, key, nil)
	tokens := json.NewDecoder(bytes.NewReader(c.values[key]))
	for token, err := tokens.Token(); err == nil; token, err = tokens.Token() {
		if pattern, isKey := token.(string); isKey {
			layers, err := regexp.Compile(`^(.*\.)?(` + pattern + `)$`)
			if err != nil {
				c.Refuse(key, err.Error())
				return nil
			}
			patterns = append(patterns, alphaPattern{layers, alphas[pattern]})
		}
	}
	return patterns
}

// scale returns what the product of a layer's matrices is multiplied by.
func (s peftSettings) scale(layer string, rank int) float64 {
	alpha := s.alpha
	if i := slices.IndexFunc(s.alphas, func(p alphaPattern) bool { return p.layers.MatchString(layer) }); i >= 0 {
		alpha = s.alphas[i].alpha
	}
	if s.rootRank {
		return alpha / math.Sqrt(float64(rank))
	}
	return alpha / float64(rank)
}
