package arch

import (
	"fmt"
	"strings"
)

// Task is what the head of a network does.
type Task uint8

// The tasks, with the shapes of their logits.
const (
	SavedTask        Task = iota // that of config.json's "architectures"
	Features                     // no head
	Classify                     // [B, classes], for a text or an image
	ClassifyTokens               // [B, T, classes]
	AnswerSpan                   // [B, T, 2], for the start and the end of an answer
	FillMask                     // [B, T, vocabulary]
	PredictNext                  // [B, T, vocabulary]
	LanguageModeling             // asks for PredictNext of a causal network, and FillMask of any other
)

var taskNames = []string{
	"the saved task", "features", "classification", "token classification", "question answering",
	"masked language modeling", "causal language modeling", "language modeling",
}

// String names the task in words.
func (t Task) String() string {
	if int(t) >= len(taskNames) {
		return fmt.Sprintf("Task(%d)", uint8(t))
	}
	return taskNames[t]
}

// classEndings are those of the classes of transformers. The first that matches counts.
var classEndings = []struct {
	text string
	task Task
}{
	{"ForSequenceClassification", Classify}, {"ForImageClassification", Classify}, {"ForTokenClassification", ClassifyTokens},
	{"ForQuestionAnswering", AnswerSpan}, {"ForMaskedLM", FillMask}, {"ForCausalLM", PredictNext}, {"LMHeadModel", PredictNext},
}

// savedTask takes a class with any other head for its base model.
func savedTask(c *Config) Task {
	for _, class := range Get[[]string](c, "architectures", nil) {
		if task := taskOf(class); task != Features {
			return task
		}
	}
	return Features
}

func taskOf(class string) Task {
	for _, ending := range classEndings {
		if strings.HasSuffix(class, ending.text) {
			return ending.task
		}
	}
	return Features
}
