package parallel

import "time"

const (
	// Jobs that take longer than this always use the pool.
	shortJob = time.Millisecond

	// A round ends with a trial of the way that is not in use, whose first jobs,
	// which move the data between caches, do not count.
	roundJobs, trialJobs, settlingJobs = 512, 16, 4
)

// A Pace decides whether a short job that is run again and again uses the pool.
// Its loops take microseconds, so that pays between cores that share a cache,
// and costs between distant or busy ones. Which it is changes from one moment
// to the next, and only the clock can tell. The zero Pace starts with the pool.
type Pace struct {
	alone        bool // outside trials
	job          int  // in the round
	usual, trial time.Duration
	started      time.Duration
}

// Begin sets w up for the next job.
func (p *Pace) Begin(w *Worker) { w.alone, p.started = p.runsAlone(), now() }

// End notes that the job is done.
func (p *Pace) End() { p.record(now() - p.started) }

func (p *Pace) runsAlone() bool { return p.alone != (p.job >= roundJobs-trialJobs) }

func (p *Pace) record(elapsed time.Duration) {
	const usualJobs = roundJobs - trialJobs
	if p.job++; p.job <= usualJobs {
		if p.usual += elapsed; p.usual > usualJobs*shortJob {
			*p = Pace{}
		}
		return
	}
	if p.job == usualJobs+settlingJobs+1 {
		p.trial = 0
	}
	p.trial += elapsed
	// A trial ends as soon as it has lost, since with many cores it loses by far.
	lost := p.trial >= p.usual/usualJobs*(trialJobs-settlingJobs)
	if lost || p.job == roundJobs {
		won := !lost && p.trial > 0 // A coarse clock may not have ticked at all.
		*p = Pace{alone: p.alone != won}
	}
}
