package pretrained

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/pretrained/arch"
	"github.com/reprise-ml/reprise/tokenizer"
)

func collect(tokens iter.Seq2[Token, error]) (ids [][]int, err error) {
	for token, err := range tokens {
		if err != nil {
			return ids, err
		}
		if token.Row == len(ids) {
			ids = append(ids, nil)
		}
		ids[token.Row] = append(ids[token.Row], token.ID)
	}
	return ids, nil
}

func TestGreedyTokensAreThoseOfTransformers(t *testing.T) {
	for _, name := range []string{"gpt2", "llama", "qwen2"} {
		m, want := load(t, tiny(name)), recorded(name, "recorded.json")
		same := func(prompts []string, options GenerateOptions, want [][]int) {
			t.Helper()
			options.Tokens = 12
			if diff := cmp.Diff(want, must(collect(m.Generate(t.Context(), prompts, options)))); diff != "" {
				t.Errorf("%s, %q with %+v: %s", name, prompts, options, diff)
			}
		}
		same(prompts, GenerateOptions{}, want.Greedy)
		same(prompts, GenerateOptions{RepetitionPenalty: 3}, want.Penalized)
		same(prompts, GenerateOptions{Temperature: 5, TopK: 1}, want.Greedy)
		for i := range prompts {
			same(prompts[i:i+1], GenerateOptions{}, want.Greedy[i:i+1])
		}
		same(prompts[:1], GenerateOptions{Chat: true}, [][]int{want.Chat})
	}
}

func TestTheCacheGivesTheLogitsOfAWholeRun(t *testing.T) {
	m := load(t, edit(copyOf(t, "llama"), "config.json", `"max_position_embeddings": 300`))
	rows := [][]int{make([]int, 299), make([]int, 7), make([]int, 130)}
	for r, row := range rows {
		for i := range row {
			row[i] = (r + i*i) % 47
		}
	}
	d := m.takeDecoder(len(rows), 300)
	for _, end := range []int{3, 4, 290, 299} {
		var fresh [][]int
		var want [][]float32
		for r, row := range rows {
			row = row[:min(end, len(row))]
			fresh = append(fresh, row[d.seen[r]:])
			ids := graph.NewWithMode(graph.Evaluation).Const(must(idArray(row).Reshape(1, -1)))
			logits := must(must(reprise.Compile([]*graph.Node{m.Network.Logits(arch.Input{IDs: ids})}, reprise.Options{})).Run(t.Context(), nil))[0]
			want = append(want, array.Data[float32](logits)[(len(row)-1)*48:])
		}
		check(d.feed(t.Context(), fresh))
		agree(t, fmt.Sprint("after ", end), d.logits, want)
	}
}

func TestGenerationCompilesFewProgramsAndCopiesNoCache(t *testing.T) {
	var dump strings.Builder
	dir := edit(copyOf(t, "llama"), "config.json", `"max_position_embeddings": 100000`)
	m := must(Load(t.Context(), dir, Options{Compile: reprise.Options{Dump: &dump}}))
	for length := 1; length < 300; length += 7 {
		must(collect(m.GenerateFromIDs(t.Context(), [][]int{make([]int, length)}, GenerateOptions{Tokens: 1 + length%9, NoStop: true})))
	}
	if compiled := strings.Count(dump.String(), "== after extract =="); compiled == 0 || compiled > len(chunkLengths) {
		t.Errorf("%d programs are compiled", compiled)
	}
	one := array.Zeros(array.Int64, 1, 1)
	step := must(m.idle.step.Program(array.Map{"ids": one, "positions": one, "last": array.Zeros(array.Int64, 1)}))
	if arena, oneLayersKeys := step.Stats().ArenaBytes, cacheTokens*8*4; arena > oneLayersKeys/10 {
		t.Errorf("a step has an arena of %d bytes", arena)
	}
}

func TestRowsStopAtAnyEndToken(t *testing.T) {
	all := must(collect(load(t, tiny("llama")).Generate(t.Context(), prompts, GenerateOptions{Tokens: 12, NoStop: true})))
	ends := []int{all[0][4], all[1][1]}
	m := load(t, edit(copyOf(t, "llama"), "generation_config.json", fmt.Sprintf(`"eos_token_id": [%d, %d]`, ends[0], ends[1])))
	ids, streamed := make([][]int, len(prompts)), make([]string, len(prompts))
	for token, err := range m.Generate(t.Context(), prompts, GenerateOptions{Tokens: 12}) {
		check(err)
		ids[token.Row], streamed[token.Row] = append(ids[token.Row], token.ID), streamed[token.Row]+token.Text
	}
	for row, want := range all {
		if end := slices.IndexFunc(want, func(id int) bool { return slices.Contains(ends, id) }); end >= 0 {
			want = want[:end+1]
		}
		if text := m.Tokenizer.Decode(want, tokenizer.DecodeOptions{SkipSpecialTokens: true}); !slices.Equal(ids[row], want) || streamed[row] != text {
			t.Errorf("row %d is %v, %q; want %v, %q", row, ids[row], streamed[row], want, text)
		}
	}
}

func TestGenerationCanBeLeftOrCancelled(t *testing.T) {
	m, options := load(t, tiny("gpt2")), GenerateOptions{Tokens: 12}
	for range m.Generate(t.Context(), prompts, options) {
		break
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var last error
	count := 0
	for _, last = range m.Generate(ctx, prompts, options) {
		cancel()
		count++
	}
	if !errors.Is(last, context.Canceled) || count != len(prompts)+1 {
		t.Errorf("%d results end with %v", count, last)
	}
	if diff := cmp.Diff(recorded("gpt2", "recorded.json").Greedy, must(collect(m.Generate(t.Context(), prompts, options)))); diff != "" {
		t.Errorf("afterwards: %s", diff)
	}
}

func TestSamplingHasTheRightDistribution(t *testing.T) {
	probabilities := []float64{0.1, 0.4, 0.05, 0.25, 0.2}
	for _, c := range []struct {
		options GenerateOptions
		weights []float64
	}{
		{GenerateOptions{Temperature: 1}, probabilities},
		{GenerateOptions{Temperature: 0.5}, []float64{0.01, 0.16, 0.0025, 0.0625, 0.04}},
		{GenerateOptions{Temperature: 1, TopK: 2}, []float64{0, 0.4, 0, 0.25, 0}},
		{GenerateOptions{Temperature: 1, TopP: 0.7}, []float64{0, 0.4, 0, 0.25, 0.2}},
		{GenerateOptions{Temperature: 1, TopK: 3, TopP: 0.7}, []float64{0, 0.4, 0, 0.25, 0}},
		{GenerateOptions{Temperature: 1, TopP: 1e-9}, []float64{0, 1, 0, 0, 0}},
	} {
		const draws = 20000
		s, shares, logits := newSampler(c.options, 0, nil), make([]float64, 5), make([]float32, 5)
		for i, p := range probabilities {
			logits[i] = float32(math.Log(p) + 7)
		}
		for range draws {
			shares[must(s.next(logits))] += 1.0 / draws
		}
		for i, weight := range c.weights {
			if want := weight / sum(c.weights); math.Abs(shares[i]-want) > 0.015 || (want == 0) != (shares[i] == 0) {
				t.Errorf("%+v draws token %d at a rate of %.3f, want %.3f", c.options, i, shares[i], want)
			}
		}
	}
}

func TestGenerationSettings(t *testing.T) {
	with := func(members string) *Model {
		return load(t, edit(copyOf(t, "gpt2"), "generation_config.json", members))
	}
	got := must(with(`"do_sample": true, "temperature": 0.7, "top_p": 0.8, "repetition_penalty": 1.1`).GenerateDefaults(t.Context()))
	if got.Temperature != 0.7 || got.TopK != 50 || got.TopP != 0.8 || got.RepetitionPenalty != 1.1 {
		t.Errorf("the defaults are %+v", got)
	}
	_, err := collect(with(`"num_beams": 4`).Generate(t.Context(), prompts, GenerateOptions{}))
	wantError(t, err, "num_beams is 4")
	m := load(t, tiny("gpt2"))
	for want, options := range map[string]GenerateOptions{"more than the 40": {Tokens: 40}, "temperature": {Temperature: -1}, "top-p": {TopP: 2}} {
		_, err := collect(m.Generate(t.Context(), prompts[:1], options))
		wantError(t, err, want)
	}
	if ids := must(collect(m.Generate(t.Context(), []string{""}, GenerateOptions{NoStop: true}))); len(ids[0]) != 39 {
		t.Errorf("an empty prompt gets %d tokens, and the model has room for 39", len(ids[0]))
	}
}
