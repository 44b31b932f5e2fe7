package pretrained

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
)

// A sampler picks the tokens of one row.
type sampler struct {
	options    GenerateOptions
	rng        *rand.Rand
	seen       map[int]bool // in the prompt or since
	candidates []candidate
}

type candidate struct {
	id     int
	weight float64 // the logit, and later in proportion to the probability
}

func newSampler(options GenerateOptions, row int, prompt []int) *sampler {
	s := &sampler{options: options, rng: rand.New(rand.NewPCG(options.Seed, uint64(row))), seen: map[int]bool{}}
	for _, id := range prompt {
		s.seen[id] = true
	}
	return s
}

// next may change the logits.
func (s *sampler) next(logits []float32) (int, error) {
	if penalty := float32(s.options.RepetitionPenalty); penalty != 0 && penalty != 1 {
		for id := range s.seen {
			if logits[id] < 0 {
				logits[id] *= penalty
			} else {
				logits[id] /= penalty
			}
		}
	}
	id, err := greatest(logits)
	if err == nil && s.options.Temperature > 0 {
		id = s.draw(s.weigh(logits, logits[id]))
	}
	s.seen[id] = true
	return id, err
}

// weigh returns the tokens that top-k and then top-p leave.
func (s *sampler) weigh(logits []float32, greatest float32) []candidate {
	least, kept, total := kthGreatest(logits, s.options.TopK), s.candidates[:0], 0.0
	for id, logit := range logits {
		if logit >= least {
			weight := math.Exp(float64(logit-greatest) / s.options.Temperature)
			kept, total = append(kept, candidate{id, weight}), total+weight
		}
	}
	s.candidates = kept
	p := s.options.TopP
	if p == 0 || p == 1 {
		return kept
	}
	// These cannot add up to the part that is cut off, so they need not be sorted.
	negligible := (1 - p) * total / float64(len(kept))
	kept = slices.DeleteFunc(kept, func(c candidate) bool { return c.weight < negligible })
	slices.SortFunc(kept, func(a, b candidate) int { return cmp.Or(cmp.Compare(b.weight, a.weight), a.id-b.id) })
	needed := p * total
	for i, c := range kept {
		if needed -= c.weight; needed <= 0 {
			return kept[:i+1]
		}
	}
	return kept
}

// kthGreatest returns the least logit that top-k keeps.
func kthGreatest(logits []float32, k int) float32 {
	if k == 0 || k >= len(logits) {
		return float32(math.Inf(-1))
	}
	top := slices.Sorted(slices.Values(logits[:k]))
	for _, logit := range logits[k:] {
		if logit > top[0] {
			at, _ := slices.BinarySearch(top, logit)
			copy(top, top[1:at])
			top[at-1] = logit
		}
	}
	return top[0]
}

func (s *sampler) draw(candidates []candidate) int {
	total := 0.0
	for _, c := range candidates {
		total += c.weight
	}
	point, reached := s.rng.Float64()*total, 0.0
	for _, c := range candidates {
		if reached += c.weight; reached > point {
			return c.id
		}
	}
	return candidates[len(candidates)-1].id
}
