package agent

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/quorate-dev/quorate/internal/agent/disk"
	"github.com/quorate-dev/quorate/internal/member"
	"github.com/quorate-dev/quorate/internal/store"
)

const (
	// The first restart is immediate. The next waits firstBackOff, and each
	// one after that twice as long, until a store has lasted for steadyAfter.
	firstBackOff = 200 * time.Millisecond
	lastBackOff  = 3 * time.Second
	steadyAfter  = 10 * time.Second

	// startTimeout bounds the driver's preparations, during which commands wait.
	startTimeout = 10 * time.Second
	savePeriod   = 10 * time.Second
)

// supervisor is the one goroutine that starts and ends the store, and, but for a
// build, that touches the volume.
type supervisor struct {
	*agent
	volume disk.Volume
	began  time.Time
	lock   io.Closer
	driver store.Store

	inspection *inspection
	verdict    disk.Verdict
	known      *disk.Identity
	last       disk.Outcome
	// barren means that the last store died under an order without ever answering.
	barren bool
	// unheardOf means that the data was installed just now, so no peer has a mark for it.
	unheardOf bool

	build  *build
	staged member.Staged

	// defragmenting is a command that has been accepted, or nil.
	defragmenting              *member.Command
	defragmentedAt, measuredAt time.Time

	failures  int
	notBefore time.Time
	// restarting means that the next start counts in Report.Restarts.
	restarting bool

	saved   disk.Memory
	savedAt time.Time
}

func (s *supervisor) loop(ctx context.Context) {
	for ctx.Err() == nil {
		s.tendStaging(ctx)
		s.tendDefragment(ctx)
		s.tendSpace(ctx)
		if r := s.running.Load(); r != nil {
			s.tend(ctx, r)
		}
		if s.running.Load() == nil {
			s.tendFiles(nil)
		}
		read, built := s.awaitBuild()
		if s.running.Load() == nil && s.examine(ctx) && s.verdict.Start != nil && read == nil && !time.Now().Before(s.notBefore) {
			s.start(ctx)
		}
		s.saveMarks(savePeriod)

		var exited <-chan struct{}
		pause := pollPeriod
		if r := s.running.Load(); r != nil {
			exited = r.Done()
		} else if s.verdict.Start != nil && read == nil {
			pause = min(pause, time.Until(s.notBefore))
		}
		select {
		case <-ctx.Done():
		case <-exited:
		case <-read:
		case <-built:
		case <-time.After(pause):
		case request := <-s.requests:
			request.reply <- s.obey(ctx, request.cmd)
		}
	}
	s.leave(context.WithoutCancel(ctx))
}

// start runs the store on a disk that has just been judged InUse.
func (s *supervisor) start(ctx context.Context) {
	if s.verdict.Start.Mode == store.Resume && !s.unheardOf {
		s.peers.askAbout(ctx, s.known.Member, readSeats(s.TLSDir))
		if !s.examine(ctx) || s.verdict.Start == nil {
			return
		}
	}
	how := *s.verdict.Start
	s.unheardOf = false
	r := &run{order: s.last.Order, loaded: s.readLoaded(), seen: sighting{reached: s.inspection.data.Position}}
	r.resumedAt = s.inspection.data.Position
	if s.restarting {
		s.board.update(func(report *member.Report) { report.Restarts++ })
	}
	unclaimed := s.known
	if how.Mode != store.Resume {
		claimed := s.known.Claim(how.Self)
		if err := s.volume.WriteIdentity(claimed); err != nil {
			s.failed(disk.Outcome{Order: r.order, Problem: s.volume.Problem(err)})
			return
		}
		s.known = &claimed
	}

	s.Log.Info("starting the store", "disk", s.known.Disk, "member", s.known.Member, "resume", how.Mode == store.Resume)
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	process, err := s.driver.Start(ctx, how)
	if err != nil {
		if s.known != unclaimed {
			// Nothing has run, so any data that has turned up meanwhile is not ours.
			s.known = unclaimed
			_ = s.volume.WriteIdentity(*unclaimed)
		}
		s.failed(disk.Interpret(store.Exit{Problem: *startProblem(s.volume, err), Refused: true}, r.order, false))
		return
	}
	r.Process, r.started = process, time.Now()
	s.last, s.inspection = disk.Outcome{}, nil
	s.watch(r)
}

func startProblem(volume disk.Volume, err error) *member.Problem {
	var pathErr *fs.PathError
	switch {
	case disk.IsFull(err), errors.As(err, &pathErr) && strings.HasPrefix(pathErr.Path, string(volume)):
		return volume.Problem(err)
	case errors.Is(err, member.ErrNotNow), errors.Is(err, context.DeadlineExceeded), errors.Is(err, context.Canceled):
		return &member.Problem{Cause: member.Crashed, Detail: err.Error()}
	}
	return &member.Problem{Cause: member.BadSettings, Detail: err.Error()}
}

// tend looks after a store that was running when last seen.
func (s *supervisor) tend(ctx context.Context, r *run) {
	if file := r.Vanished(); file != "" {
		s.Log.Warn("a file of the store has vanished; ending it", "file", file)
		s.handOver(ctx, r, hastyHandOver)
		s.end(r, r.Kill)
		s.settle(ctx)
		return
	}
	if r.ended() {
		s.reap(r)
		return
	}

	memory := s.peers.snapshot() // before the sighting, which is never behind its own marks
	seen := r.sighting()
	if s.known.Copy && r.upheld.Load() {
		s.known = new(s.known.Upheld())
		s.board.update(func(report *member.Report) { report.Disk.Copy = false })
	}
	s.keepIdentity(seen)
	evidence := disk.Behind(seen.reached, memory.Marks[s.known.Member])
	if evidence == "" && r.order == nil {
		evidence = memory.Tenant.Supplants(s.known.Member, r.resumedAt)
	}
	if evidence != "" {
		s.Log.Warn("the store runs on data that is out of date; ending it", "evidence", evidence)
		s.end(r, r.Kill)
		s.last.Damage = evidence // it may have caught up since, but its votes are forgotten
		return
	}
	if evidence := r.outvoted.Load(); evidence != nil {
		s.retire(ctx, r, *evidence)
		return
	}
	if file := s.tendFiles(r); file != "" {
		s.Log.Info("a trusted CA was replaced; restarting the store", "file", file)
		s.handOver(ctx, r, hastyHandOver)
		s.end(r, r.Stop)
	}
}

// keepIdentity records the store's names, and puts back a file that has gone
// missing, without which the next agent would find the data foreign.
func (s *supervisor) keepIdentity(seen sighting) {
	want := s.known.Learn(seen.member, seen.clusterID)
	s.known = &want
	s.peers.sitAs(want.Member)
	// Another disk's file is evidence, which the next judgement must get to see.
	onFile, err := s.volume.ReadIdentity()
	if err == nil && (onFile == nil || onFile.Disk == want.Disk && *onFile != want) {
		_ = s.volume.WriteIdentity(want) // tried again at the next look
	}
}

// end stops the store for a reason of the agent's own, which is no failure.
func (s *supervisor) end(r *run, stop func()) {
	s.unwatch(r, nil)
	stop()
	s.learn(r)
	s.barren, s.restarting = false, true
}

// reap takes note of a store that has ended by itself.
func (s *supervisor) reap(r *run) {
	r.stopPolling()
	s.learn(r)
	if r.Exit().Planned {
		s.Log.Info("the driver has ended the store, to start it again")
		s.unwatch(r, nil)
		s.restarting = false
		return
	}
	answered := r.sighting().answered
	outcome := disk.Interpret(r.Exit(), r.order, answered)
	if outcome.Problem.Cause == member.VolumeFull {
		outcome.Problem = s.volume.Full(outcome.Problem.Detail)
	}
	s.unwatch(r, outcome.Problem)
	s.peers.edit(func(m *disk.Memory) { m.Raise(s.known.Member, outcome.Acknowledged) })
	if time.Since(r.started) >= steadyAfter {
		s.failures = 0
	}
	s.barren = r.order != nil && !answered
	s.failed(outcome)
}

func (s *supervisor) learn(r *run) {
	seen := r.sighting()
	s.known = new(s.known.Learn(seen.member, seen.clusterID))
}

// failed schedules the next start.
func (s *supervisor) failed(outcome disk.Outcome) {
	var pause time.Duration
	if s.failures > 0 {
		pause = min(firstBackOff<<min(s.failures-1, 8), lastBackOff)
	}
	s.Log.Warn("store failed", "cause", outcome.Problem.Cause, "detail", outcome.Problem.Detail, "backOff", pause)
	s.failures++
	s.last, s.inspection, s.restarting, s.notBefore = outcome, nil, true, time.Now().Add(pause)
	s.board.update(func(r *member.Report) { r.Problem = outcome.Problem })
}

// saveMarks writes a new member list at once, and new marks at most once a
// period: the peers hold them too, and the store needs the disk's syncs.
func (s *supervisor) saveMarks(period time.Duration) {
	if s.verdict.Identity == nil || s.verdict.Disk.State == member.Empty {
		return
	}
	m := s.peers.snapshot()
	if slices.Equal(m.Peers, s.saved.Peers) && (maps.Equal(m.Marks, s.saved.Marks) || time.Since(s.savedAt) < period) {
		return
	}
	s.saved, s.savedAt = m, time.Now()
	if err := s.volume.WriteMemory(m); err != nil {
		s.Log.Warn("could not save the marks", "error", err)
		s.saved.Marks = nil // due again after a period
	}
}
