package train

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/internal/files/runlog"
)

// A team is the ranks of a run, which may be one. Every rank calls the same
// methods in the same order. A fault of the connection sticks: later calls do
// nothing, and settle reports it.
type team struct {
	collective Collective // nil without a cluster
	rank, size int
	broken     error

	names []string     // the metrics that all ranks know of
	votes *array.Array // for settle: its flags, then for each name a count of ranks, a sum and a weight
}

// The flags that open a team's votes. Each counts ranks.
const (
	voteFailed = iota
	voteNewNames
	voteFlags
)

const votesPerName = 3

func join(ctx context.Context, cluster Cluster) (*team, error) {
	t := &team{size: 1, votes: array.Zeros(array.Float64, voteFlags)}
	if cluster == nil {
		return t, nil
	}
	c, err := cluster.Join(ctx)
	if err != nil {
		return nil, err
	}
	t.collective, t.rank, t.size = c, c.Rank(), c.Size()
	return t, nil
}

func (t *team) leave() error {
	if t.collective == nil {
		return nil
	}
	return t.collective.Close()
}

// seedOffset sets this rank's random numbers apart from those of the others.
func (t *team) seedOffset() int64 { return int64(uint64(t.rank) * 0x9e3779b97f4a7c15) }

func (t *team) allReduce(a *array.Array) {
	if t.size > 1 && t.broken == nil {
		t.broken = t.collective.AllReduce(a)
	}
}

func (t *team) broadcast(a *array.Array, root int) {
	if t.size > 1 && t.broken == nil {
		t.broken = t.collective.Broadcast(a, root)
	}
}

// counts returns each rank's n.
func (t *team) counts(n int) []int {
	all := array.Zeros(array.Float64, t.size)
	all.SetFloat(t.rank, float64(n))
	t.allReduce(all)
	counts := make([]int, t.size)
	for rank := range counts {
		if t.broken == nil {
			counts[rank] = int(all.Float(rank))
		}
	}
	return counts
}

// gather returns each rank's message.
func (t *team) gather(own []byte) [][]byte {
	messages := make([][]byte, t.size)
	for rank, length := range t.counts(len(own)) {
		if length == 0 {
			continue
		}
		if messages[rank] = own; rank != t.rank {
			messages[rank] = make([]byte, length)
		}
		t.broadcast(array.Must(array.FromSlice(messages[rank], length)), rank)
	}
	return messages
}

// agree returns an error on every rank if any rank passes one.
func (t *team) agree(fault error) error {
	var none totals
	return t.settle(&none, fault)
}

// settle is agree, and if all is well it also sums the totals over the ranks.
func (t *team) settle(ts *totals, fault error) error {
	for t.size > 1 {
		votes := t.vote(*ts, fault)
		switch {
		case t.broken != nil:
			return errors.Wrap(t.broken, "the ranks lost touch")
		case votes[voteFailed] > 0:
			return t.gravest(fault)
		case votes[voteNewNames] > 0:
			t.learnNames(*ts)
		default:
			t.count(ts, votes[voteFlags:])
			return nil
		}
	}
	return fault
}

func (t *team) vote(ts totals, fault error) []float64 {
	votes := array.Data[float64](t.votes)
	clear(votes)
	if fault != nil {
		votes[voteFailed] = 1
	}
	for _, total := range ts {
		if i := slices.Index(t.names, total.Name); i < 0 {
			votes[voteNewNames] = 1
		} else {
			copy(votes[voteFlags+votesPerName*i:], []float64{1, float64(total.Sum), float64(total.Weight)})
		}
	}
	t.allReduce(t.votes)
	return votes
}

// count replaces ts with the totals that any rank voted for.
func (t *team) count(ts *totals, votes []float64) {
	ts.reset()
	for i, name := range t.names {
		if v := votes[votesPerName*i:]; v[0] > 0 {
			ts.add(total{name, runlog.Number(v[1]), runlog.Number(v[2])})
		}
	}
}

// learnNames shares the names of metrics, which a rank that has had no rows has never seen.
func (t *team) learnNames(ts totals) {
	var own []byte
	for _, total := range ts {
		own = append(strconv.AppendQuote(own, total.Name), '\n')
	}
	for _, message := range t.gather(own) {
		for line := range strings.Lines(string(message)) {
			if name, _ := strconv.Unquote(strings.TrimSpace(line)); !slices.Contains(t.names, name) {
				t.names = append(t.names, name)
			}
		}
	}
	t.votes = array.Zeros(array.Float64, voteFlags+votesPerName*len(t.names))
}
