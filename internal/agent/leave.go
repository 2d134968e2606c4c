package agent

import (
	"context"
	"time"

	"github.com/quorate-dev/quorate/internal/member"
)

const (
	// drainTime covers the readiness probe's period, and the time that it takes
	// for a Service to drop a pod.
	drainTime = 1500 * time.Millisecond

	// A hand-over only spares the cluster an election, so it never takes longer
	// than one would. A store without its files gets less.
	calmHandOver  = 2 * time.Second
	hastyHandOver = 500 * time.Millisecond
	// electionTime keeps the work of replacing a pod, on its node and on the control
	// plane, from slowing an election on the same processors.
	electionTime = time.Second
)

// Tests lengthen these, to be sure of what a busy machine would leave to chance.
var (
	// refusalTime lets a first start that is about to be refused say so. Ending
	// it would spend the disk, just as the pod is replaced to fix the cause.
	refusalTime = 3 * time.Second
	// lastLook bounds the judgement that follows such a refusal.
	lastLook = time.Second
)

// leave takes the member out of service. Every step is bounded and needs
// nobody, because all pods may be stopping at once.
func (s *supervisor) leave(ctx context.Context) {
	mustDrain, drained := s.board.stop(), time.Now().Add(drainTime)
	s.Log.Info("agent stopping", "drain", mustDrain)
	if r := s.running.Load(); r != nil {
		if mustDrain {
			s.drain(ctx, r, drained)
		} else {
			s.handOver(ctx, r, calmHandOver)
		}
		for limit := time.Now().Add(refusalTime); r.mayRefuse() && time.Now().Before(limit); {
			sleep(r.Done(), eagerPeriod)
		}
		if r.ended() {
			s.reap(r)
		} else {
			last := s.board.current().Store
			s.end(r, r.Stop)
			if leavesAnElection(last) {
				time.Sleep(electionTime)
			}
		}
		s.keepIdentity(r.sighting())
	}
	s.endBuild()
	if s.last.Order != nil {
		// This marks the disk unused again, so that the next agent can be told.
		ctx, cancel := context.WithTimeout(ctx, lastLook)
		defer cancel()
		s.examine(ctx)
	}
	s.saveMarks(0)
	if s.lock != nil {
		_ = s.lock.Close()
	}
}

// drain hands over, and waits until the Service has dropped a member that has gone unready.
func (s *supervisor) drain(ctx context.Context, r *run, until time.Time) {
	s.handOver(ctx, r, calmHandOver)
	sleep(r.Done(), time.Until(until))
	// An election in the meantime may have chosen this member.
	s.handOver(ctx, r, hastyHandOver)
}

// leavesAnElection reports whether the others are bound to hold one when a member stops.
func leavesAnElection(s *member.Status) bool {
	return s != nil && s.NoHandOver && s.Leader == s.Member && len(s.Members.Voters()) > 2
}

// handOver passes leadership to a voter that is well, if there is any to pass.
func (s *supervisor) handOver(ctx context.Context, r *run, limit time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	if r.ended() {
		return
	}
	report, err := s.ownReport(ctx)
	if err != nil || report.Store == nil || report.Store.Leader != report.Store.Member || report.Store.NoHandOver {
		return
	}
	heir, ok := s.peers.heir(ctx, report.Store)
	if !ok {
		s.Log.Info("no other voter is well enough to lead")
		return
	}
	if err := r.HandOver(ctx, heir); err != nil {
		s.Log.Warn("could not hand over leadership", "to", heir, "error", err)
		return
	}
	s.Log.Info("leadership handed over", "to", heir)
}
