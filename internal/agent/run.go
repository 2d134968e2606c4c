package agent

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/quorate-dev/quorate/internal/agent/disk"
	"github.com/quorate-dev/quorate/internal/member"
	"github.com/quorate-dev/quorate/internal/store"
)

const (
	pollPeriod = 250 * time.Millisecond
	// eagerPeriod applies for the first eagerFor that a member is not serving,
	// because every step of a founding or a repair waits for a poll.
	eagerPeriod = 25 * time.Millisecond
	eagerFor    = 10 * time.Second
	// statusTimeout leaves room above the second that a lack of quorum may cost.
	statusTimeout = 3 * time.Second
	// startPatience is how long a store may start before that is reported.
	// Nothing is ever done to it for being slow.
	startPatience = 15 * time.Second
)

// run is one life of the store's process, with the loop that polls it.
type run struct {
	store.Process
	// order is what it was started under, or nil if it resumed.
	order *member.Command
	// resumedAt is where its log ended when it started.
	resumedAt member.Position
	loaded    loaded
	started   time.Time
	// outvoted is the evidence, if there is any, that its data differs from a majority's.
	outvoted atomic.Pointer[string]
	// audited is when its last comparison ended, and upheld whether any has upheld its data.
	audited atomic.Pointer[time.Time]
	upheld  atomic.Bool

	wake        chan struct{}
	stopPolling func()
	// unwatched is closed when the store has ended or is about to be.
	unwatched chan struct{}

	mu sync.Mutex
	// polled is closed at the end of the next poll to begin.
	polled chan struct{}
	seen   sighting
}

// sighting is what the polls of one run have shown.
type sighting struct {
	answered  bool
	member    member.ID
	clusterID string
	// reached is how far the log is known to go, starting from its inspection.
	reached member.Position
}

// watch begins to poll r and to publish what it says.
func (a *agent) watch(r *run) {
	ctx, cancel := context.WithCancel(context.Background())
	var polling sync.WaitGroup
	r.wake, r.polled, r.unwatched = make(chan struct{}, 1), make(chan struct{}), make(chan struct{})
	r.stopPolling = func() { cancel(); polling.Wait() }
	a.running.Store(r)
	polling.Go(func() {
		for served := r.started; ctx.Err() == nil; {
			period := pollPeriod
			if a.poll(ctx, r) {
				served = time.Now()
			} else if time.Since(served) < eagerFor {
				period = eagerPeriod
			}
			select {
			case <-ctx.Done():
			case <-r.wake:
			case <-time.After(period):
			}
		}
	})
}

// unwatch withdraws the store's status. Polls still awaited are never made.
func (a *agent) unwatch(r *run, problem *member.Problem) {
	close(r.unwatched)
	r.stopPolling()
	a.board.update(func(report *member.Report) {
		report.Store, report.Problem, report.Resting, report.Dispute = nil, problem, false, ""
	})
	a.running.Store(nil)
	close(r.beginPoll())
}

// nextPoll asks for a poll that begins after this call, and returns a channel
// that is closed once its result is on the board. Callers share polls.
func (r *run) nextPoll() <-chan struct{} {
	if doubter, ok := r.Process.(store.Doubter); ok {
		doubter.Doubt()
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	select {
	case r.wake <- struct{}{}:
	default:
	}
	return r.polled
}

// refresh waits for nextPoll, and reports whether it was made.
func (r *run) refresh(ctx context.Context) bool {
	select {
	case <-r.nextPoll():
		return true
	case <-r.Done():
	case <-ctx.Done():
	}
	return false
}

func (r *run) beginPoll() chan struct{} {
	r.mu.Lock()
	defer r.mu.Unlock()
	select {
	case <-r.wake:
	default:
	}
	polled := r.polled
	r.polled = make(chan struct{})
	return polled
}

// poll publishes one status, and reports whether it was InQuorum.
func (a *agent) poll(ctx context.Context, r *run) bool {
	defer close(r.beginPoll())
	bounded, cancel := context.WithTimeout(ctx, statusTimeout)
	defer cancel()
	status, err := r.Status(bounded)
	if err != nil {
		a.noAnswer(r, err, ctx.Err() != nil)
		return false
	}

	// The run must know of a position before the marks do, or it would seem to
	// be behind itself.
	r.see(status)
	a.peers.edit(func(m *disk.Memory) { m.Observe(status) })
	was := a.board.current().Store
	a.board.update(func(report *member.Report) {
		report.Store, report.Problem = &status, nil
		if report.Disk.Member == "" {
			report.Disk.Member = status.Member
		}
	})
	if was == nil || was.InQuorum != status.InQuorum || was.Leader != status.Leader {
		a.Log.Info("store status", "member", status.Member, "inQuorum", status.InQuorum, "leader", status.Leader, "learner", status.Learner)
	}
	return status.InQuorum
}

// noAnswer keeps the cause of the last exit until a store that is starting has
// had its time, so that a crash loop reads as one problem.
func (a *agent) noAnswer(r *run, err error, cancelled bool) {
	problem := a.board.current().Problem
	answered := r.sighting().answered
	switch {
	case cancelled, problem != nil && problem.Cause == member.Unresponsive:
	case answered:
		problem = &member.Problem{Cause: member.Unresponsive, Detail: err.Error()}
		a.Log.Warn("store does not answer", "error", err)
	case time.Since(r.started) >= startPatience:
		problem = &member.Problem{Cause: member.Unresponsive, Detail: "the store has not answered since it started: " + err.Error()}
		a.Log.Warn("store has not answered yet", "error", err)
	}
	a.board.update(func(report *member.Report) { report.Store, report.Problem = nil, problem })
}

func (r *run) ended() bool { return closed(r.Done()) }

// mayRefuse reports whether this is a first start whose outcome is still open.
func (r *run) mayRefuse() bool { return r.order != nil && !r.sighting().answered && !r.ended() }

func (r *run) see(status member.Status) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.seen = sighting{
		answered: true, member: status.Member, clusterID: status.ClusterID,
		reached: max(r.seen.reached, status.Position, status.Durable),
	}
}

func (r *run) sighting() sighting {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.seen
}
