package agent

import (
	"context"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/quorate-dev/quorate/internal/agent/disk"
	"github.com/quorate-dev/quorate/internal/member"
	"github.com/quorate-dev/quorate/internal/store"
)

// A leader's agent has the members compare their data from time to time. Any agent
// does so when it has cause to doubt its own, and each judges no data but its own.

// Tests shorten these.
var (
	// The pauses grow with the data, so that comparing takes at most one part in so many of the time.
	ordinaryShare, doubtfulShare = 200, 10
	// comparePeriod is the least time between a leader's comparisons.
	comparePeriod = time.Minute
	// doubtPeriod is that between comparisons while something is amiss, and the
	// time that a store is left alone after it has started on old data.
	doubtPeriod = 5 * time.Second
)

var _ member.Comparer = (*agent)(nil)

// comparisons paces them.
type comparisons struct {
	// turn admits one of this agent's own at a time.
	turn chan struct{}
	// contradicted is a revision at which another member has shown a different fingerprint, or zero.
	contradicted atomic.Uint64

	mu sync.Mutex
	// last is when this store was last hashed, for anyone.
	last time.Time
	// took is how long the last two hashes took. The shorter counts, since an election may have held up the other.
	took [2]time.Duration
}

// pause is how long to wait after a comparison, and hashed when the last one was.
func (c *comparisons) pause(period time.Duration, share int) (pause time.Duration, hashed time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return max(period, time.Duration(share)*min(c.took[0], c.took[1])), c.last
}

func (c *comparisons) note(took time.Duration) {
	// A store that was stuck must not put the next one off for days.
	const most = time.Minute
	c.mu.Lock()
	defer c.mu.Unlock()
	c.last, c.took = time.Now(), [2]time.Duration{c.took[1], min(took, most)}
}

// hash is that of the store of a run, for as long as it has a quorum.
func (a *agent) hash(ctx context.Context, r *run, at member.Revision) (sum member.Fingerprint, err error) {
	hasher, ok := r.Process.(store.Hasher)
	if !ok {
		a.compared.note(0)
		return sum, member.NotNow("the store of %s has nothing to compare", a.Config.Seat)
	}
	began := time.Now()
	err = loan{board: a.board, run: r}.during(ctx, electionGrace, func(ctx context.Context) (err error) {
		sum, err = hasher.Hash(ctx, at)
		return err
	})
	a.compared.note(time.Since(began))
	sum.Copy = a.board.current().Disk.Copy
	go debug.FreeOSMemory()
	return sum, err
}

// Compare implements member.Comparer.
func (a *agent) Compare(ctx context.Context, of member.Incarnation, theirs member.Fingerprint) (member.Fingerprint, error) {
	r := a.running.Load()
	if of != a.Config.Incarnation || theirs.Revision == 0 || r == nil || !inQuorum(a.board.current()) {
		return member.Fingerprint{}, member.NotNow("%s is not in a quorum of incarnation %s", a.Config.Seat, of)
	}
	ours, err := a.hash(ctx, r, theirs.Revision)
	if err == nil && ours.Sum != theirs.Sum && ours.Sum != "" && theirs.Sum != "" {
		a.compared.contradicted.Store(uint64(theirs.Revision))
	}
	return ours, err
}

// keepComparing returns when ctx ends.
func (a *agent) keepComparing(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pollPeriod):
		}
		if r, report := a.running.Load(), a.board.current(); r != nil && report.Serving() && a.auditDue(r, report) {
			a.audit(ctx, r)
		}
	}
}

func (a *agent) auditDue(r *run, report *member.Report) bool {
	last, since := r.audited.Load(), r.started
	if last != nil {
		since = *last
	}
	if last == nil && report.Disk.Copy {
		return true // a member may be waiting to leave
	}
	if last == nil && r.order == nil || report.Disk.Copy || report.Dispute != "" || report.Store.Alarm == member.Corrupt {
		pause, _ := a.compared.pause(doubtPeriod, doubtfulShare)
		return time.Since(since) >= pause
	}
	pause, hashed := a.compared.pause(comparePeriod, ordinaryShare)
	return a.compared.contradicted.Load() != 0 || report.Store.Leader == report.Store.Member && time.Since(hashed) >= pause
}

// audit compares a run's data with the other voters', acts on the finding, and returns any evidence against that data.
func (a *agent) audit(ctx context.Context, r *run) (evidence string) {
	select {
	case a.compared.turn <- struct{}{}:
	case <-ctx.Done():
		return ""
	}
	defer func() {
		r.audited.Store(new(time.Now()))
		<-a.compared.turn
	}()
	before := a.board.current().Store
	// A member that lacks its last writes agrees with everyone at its own revision.
	at := member.Revision(a.compared.contradicted.Swap(0))
	finding, evidence := a.compare(ctx, r, at)
	if finding == disk.Inconclusive { // a compaction may have overtaken it
		at = 0
		finding, evidence = a.compare(ctx, r, at)
	}
	if evidence != "" {
		// Data is given up only on what shows twice.
		if again, _ := a.compare(ctx, r, at); again != finding {
			return evidence
		}
	}
	if finding.Upholds() {
		r.upheld.Store(true)
	}
	switch finding {
	case disk.Inconclusive, disk.Uncontested: // the member that differs may only be down
		return a.board.current().Dispute
	case disk.Disputed:
		a.board.update(func(report *member.Report) { report.Dispute = evidence })
		return evidence
	case disk.Outvoted:
		r.outvoted.Store(&evidence)
	case disk.Unanimous:
		if alarmed, ok := r.Process.(store.Alarmed); ok && before != nil && before.Alarm == member.Corrupt {
			a.Log.Info("all members hold the same data; clearing the alarm", "error", alarmed.ClearAlarm(ctx, member.Corrupt))
		}
	}
	a.board.update(func(report *member.Report) { report.Dispute = "" })
	return evidence
}

func (a *agent) compare(ctx context.Context, r *run, at member.Revision) (disk.Finding, string) {
	report := a.board.current()
	if !inQuorum(report) {
		return disk.Inconclusive, ""
	}
	if len(report.Store.Members.Voters()) == 1 {
		a.compared.note(0)
		return disk.Unanimous, ""
	}
	ours, err := a.hash(ctx, r, at)
	if err != nil {
		return disk.Inconclusive, ""
	}
	c := a.peers.compare(ctx, report.Store.Members, ours)
	finding, evidence := c.Judge(a.Config.Host)
	if evidence != "" {
		a.Log.Warn("the members' data differ", "evidence", evidence)
	} else {
		a.Log.Debug("data compared", "revision", c.Revision, "members", len(c.Sums))
	}
	return finding, evidence
}

// compare asks the other voters, all at once. One that has not hashed the same things as this one gives no sum.
func (p *peers) compare(ctx context.Context, list member.List, ours member.Fingerprint) disk.Comparison {
	c := disk.Comparison{Revision: ours.Revision, Voters: len(list.Voters()), Sums: map[string]string{}}
	incarnation := p.snapshot().Incarnation
	var mu sync.Mutex
	count := func(host string, sum member.Fingerprint) {
		mu.Lock()
		defer mu.Unlock()
		if c.Sums[host] = sum.Sum + sum.History; sum.Copy {
			c.Copies = append(c.Copies, host)
		}
	}
	count(p.host, ours)
	p.askVoters(list, func(m member.Member) {
		theirs, err := p.client.Compare(ctx, m.Host, incarnation, ours)
		if err == nil && theirs.Revision == ours.Revision && (theirs.History == "") == (ours.History == "") {
			count(m.Host, theirs)
		}
	})
	return c
}

// retire ends, for good, a store whose data a majority has contradicted. It takes no more
// clients, but it votes for as long as the others could not do without it.
func (s *supervisor) retire(ctx context.Context, r *run, evidence string) {
	s.board.update(func(report *member.Report) { report.Resting = true })
	s.drain(ctx, r, time.Now().Add(drainTime))
	status := s.board.current().Store
	if status == nil || s.peers.serving(ctx, status.Members) <= len(status.Members.Voters())/2 {
		return
	}
	s.Log.Warn("the store's data has diverged; ending it", "evidence", evidence)
	condemned := *s.known
	condemned.Diverged = evidence
	s.known, s.last.Damage = &condemned, evidence
	s.keepIdentity(r.sighting())
	s.end(r, r.Stop)
}
