package arch_test

import (
	"context"
	"fmt"
	"log"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/hub"
	"github.com/reprise-ml/reprise/pretrained/arch"
)

// This architecture is no more than the first and the last layer of a Llama.
func Example() {
	bigram := func(s arch.Source) arch.Design {
		width := s.Size("hidden_size", 4096)
		words := s.Base("model").Embedding("embed_tokens", s.Size("vocab_size", 32000), width, arch.NoToken)
		return arch.Design{
			Body: func(in arch.Input) *graph.Node { return words.Forward(in.IDs) },
			Head: s.Unembed("lm_head", words, arch.Get(s.Config, "tie_word_embeddings", false)),

			Class: "BigramForCausalLM", MaxLength: 100, Causal: true,
		}
	}
	ctx := context.Background()
	files, err := hub.Open(ctx, "../testdata/llama", hub.Options{})
	if err != nil {
		log.Fatal(err)
	}
	network, err := arch.Load(ctx, files, arch.Options{Architecture: bigram})
	if err != nil {
		log.Fatal(err)
	}
	ids := graph.NewWithMode(graph.Evaluation).Input("ids", array.Int64, 2, 5)
	fmt.Println(network.Task, "gives", network.Logits(arch.Input{IDs: ids}).Type())
	// Output: causal language modeling gives float32[2 5 48]
}
