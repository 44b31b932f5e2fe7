package outline

// none stands for no op, symbol or pair. As a symbol it is a barrier.
const none = -1

// A grammar spells a schedule as a short string of symbols, each the index of a rule.
type grammar struct {
	rules []rule // a rule comes after its halves
	main  []int32
}

// A rule is a class of intervals that compute the same thing: single ops, or two adjacent
// halves that are wired to each other in one way.
type rule struct {
	halves    [2]int32 // if length > 1
	length    int32
	arguments int32   // the distinct values that an instance takes from outside
	cost      float64 // of the cheapest instance
}

// A piece is an instance of a rule. It is stored at the position of its first op.
type piece struct {
	symbol int32
	length int32
	prev   int32 // where the piece before it starts
	pair   int32 // the repeated pair that it makes with the next piece, or none
	cost   float64
}

// A merger runs Re-Pair (Larsson and Moffat, "Off-line dictionary-based compression"): it merges
// the most frequent pair of adjacent pieces into a new rule until no pair repeats. Pieces only
// ever merge, so rules nest cleanly. Pairs are alike if their symbols are, and the links from one
// half into the other, so all instances of a rule are wired alike.
type merger struct {
	wiring *wiring
	rules  []rule
	pieces []piece
	pairs  pairQueue

	// Scratch space.
	keys   interner
	key    []uint64
	groups []group
	sites  []int32 // where new pairs start
	chosen []int32 // where the pair to be merged starts
}

// A group counts the new pairs that have one key.
type group struct {
	count, links int32
	pair         int32
}

func buildGrammar(ops []Op) *grammar {
	m := &merger{wiring: newWiring(ops), pieces: make([]piece, len(ops)), pairs: newPairQueue(len(ops))}
	m.classifyOps(ops)
	m.sites = make([]int32, 0, len(ops))
	for at := range int32(len(ops)) {
		m.addSite(at)
	}
	m.groupSites()
	for p := m.mostFrequentPair(); p != none; p = m.mostFrequentPair() {
		m.merge(p)
	}
	g := &grammar{rules: m.rules}
	for at := int32(0); int(at) < len(ops); at = m.next(at) {
		g.main = append(g.main, m.pieces[at].symbol)
	}
	return g
}

func (m *merger) next(at int32) int32 { return at + m.pieces[at].length }

// classifyOps makes a piece of each op, and a rule of each kind and pattern of repeated operands.
func (m *merger) classifyOps(ops []Op) {
	m.keys.reset(len(ops))
	for i, op := range ops {
		p := &m.pieces[i]
		*p = piece{symbol: none, length: 1, prev: int32(i - 1), pair: none, cost: op.Cost}
		if op.Barrier {
			continue
		}
		m.key = append(m.key[:0], uint64(op.Kind), uint64(len(op.Inputs)))
		header := len(m.key)
		m.key = m.wiring.appendWithin(m.key, int32(i))
		symbol, isNew := m.keys.intern(m.key)
		if isNew {
			repeated := (len(m.key) - header) / wordsPerLink
			m.rules = append(m.rules, rule{length: 1, arguments: int32(len(op.Inputs) - repeated), cost: op.Cost})
		}
		p.symbol = symbol
		m.rules[symbol].cost = min(m.rules[symbol].cost, op.Cost)
	}
}

// addSite notes that the piece at a position may make a new pair with the next one. Sites are
// added from left to right.
func (m *merger) addSite(at int32) {
	if at == none || len(m.sites) > 0 && m.sites[len(m.sites)-1] == at {
		return
	}
	if next := m.next(at); int(next) < len(m.pieces) && m.pieces[at].symbol != none && m.pieces[next].symbol != none {
		m.sites = append(m.sites, at)
	}
}

// groupSites queues the pairs that occur at two of the sites or more. A new pair always holds the
// newest symbol, so all its sites are found in one round, and its count can only fall afterwards.
func (m *merger) groupSites() {
	m.keys.reset(len(m.sites))
	m.groups = m.groups[:0]
	for _, at := range m.sites {
		middle := m.next(at)
		m.key = append(m.key[:0], pack(m.pieces[at].symbol, m.pieces[middle].symbol))
		m.key = m.wiring.appendAcross(m.key, at, middle, m.next(middle))
		id, isNew := m.keys.intern(m.key)
		if isNew {
			m.groups = append(m.groups, group{links: int32(len(m.key)-1) / wordsPerLink, pair: none})
		}
		m.groups[id].count++
		m.pieces[at].pair = id // until the loop below
	}
	for _, at := range m.sites {
		g := &m.groups[m.pieces[at].pair]
		if g.count > 1 {
			if g.pair == none {
				g.pair = m.pairs.add(g.count, g.links)
			}
			m.pairs.addSite(g.pair, at)
		}
		m.pieces[at].pair = g.pair
	}
	m.sites = m.sites[:0]
}

// mostFrequentPair returns the pair with the most sites that do not overlap, the oldest on a tie,
// and leaves those sites in m.chosen. It returns none when no pair repeats.
func (m *merger) mostFrequentPair() int32 {
	for {
		p, claimed := m.pairs.pop()
		if p == none {
			return none
		}
		count := m.pairs.pairs[p].live
		if count >= claimed {
			count = m.chooseSites(p)
		}
		if count >= claimed {
			return p
		}
		m.pairs.push(p, count)
	}
}

// chooseSites puts in m.chosen the remaining sites of a pair, without the overlaps that a run
// such as AAA has, and returns their number.
func (m *merger) chooseSites(p int32) int32 {
	m.chosen = m.chosen[:0]
	end := int32(0)
	for _, at := range m.pairs.sitesOf(p) {
		if at >= end && m.pieces[at].pair == p {
			m.chosen = append(m.chosen, at)
			end = m.next(m.next(at))
		}
	}
	return int32(len(m.chosen))
}

// merge makes a rule of a pair, and one piece of its two halves at each of m.chosen.
func (m *merger) merge(p int32) {
	left, right := m.pieces[m.chosen[0]], m.pieces[m.next(m.chosen[0])]
	r := rule{
		halves:    [2]int32{left.symbol, right.symbol},
		length:    left.length + right.length,
		arguments: m.rules[left.symbol].arguments + m.rules[right.symbol].arguments - m.pairs.pairs[p].links,
		cost:      left.cost + right.cost,
	}
	for _, at := range m.chosen {
		first, middle := &m.pieces[at], m.next(at)
		m.unpair(first.prev)
		m.unpair(at)
		m.unpair(middle)
		first.symbol, first.length = int32(len(m.rules)), r.length
		first.cost += m.pieces[middle].cost
		r.cost = min(r.cost, first.cost)
		if next := m.next(at); int(next) < len(m.pieces) {
			m.pieces[next].prev = at
		}
	}
	m.rules = append(m.rules, r)
	for _, at := range m.chosen {
		m.addSite(m.pieces[at].prev)
		m.addSite(at)
	}
	m.groupSites()
}

// unpair records that the piece at a position no longer starts its pair.
func (m *merger) unpair(at int32) {
	if at != none && m.pieces[at].pair != none {
		m.pairs.pairs[m.pieces[at].pair].live--
		m.pieces[at].pair = none
	}
}
