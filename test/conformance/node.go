package conformance

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/quorate-dev/quorate/internal/member"
	"github.com/quorate-dev/quorate/internal/store"
)

// node is one disk in a seat, and what the suite knows to be true of it.
type node struct {
	seat Seat
	c    *cluster
	host string
	// order is how it starts while its disk is empty.
	order store.Start
	// Process is the last one started, and up says that it is meant to run.
	store.Process
	up bool

	id member.ID
	// learner holds until a promotion is asked for, and leaving from when a removal is.
	learner, leaving bool
	// status and silence are the outcome of the last poll.
	status  member.Status
	silence error
	// durable is the furthest that it has promised its log to reach.
	durable member.Position
}

// start goes by the disk, as the agent does.
func (n *node) start() {
	n.c.t.Helper()
	n.c.await(n.host+" to start", n.tryStart)
}

func (n *node) tryStart() error {
	n.c.t.Helper()
	how := store.Start{Mode: store.Resume}
	if n.inspect().Empty {
		how = n.order
	}
	p, err := n.seat.Start(n.c.t.Context(), how)
	if err == nil {
		n.Process, n.up, n.status, n.silence = p, true, member.Status{}, errNotAsked
	}
	return n.c.passing(err)
}

func (n *node) kill() { n.end(n.Kill) }
func (n *node) stop() { n.end(n.Stop) }

func (n *node) end(how func()) {
	n.c.t.Helper()
	n.up = false
	how()
	if !n.ended() {
		n.c.t.Fatalf("%s: Done() is open after the store was ended", n.host)
	}
	if got, err := n.Status(n.c.t.Context()); err == nil {
		n.c.t.Errorf("%s: Status() = %+v after the store was ended, want an error", n.host, got)
	}
	if got := n.Exit(); got.Damage != "" {
		n.c.t.Errorf("%s: Exit() = %+v after the store was ended, want no damage", n.host, got)
	}
}

func (n *node) ended() bool {
	select {
	case <-n.Done():
		return true
	default:
		return false
	}
}

// tend does what the agent would: it polls the store, and starts it again if
// that was planned or it refused to start.
func (n *node) tend() {
	n.c.t.Helper()
	if !n.ended() {
		n.poll()
		return
	}
	exit := n.Exit()
	n.status, n.silence = member.Status{}, fmt.Errorf("it ended with %+v", exit)
	switch {
	case n.leaving && exit.Damage != "":
		n.up = false
	case exit.Planned && exit != store.Exit{Planned: true}:
		n.c.t.Fatalf("%s: Exit() = %+v, want nothing beside Planned", n.host, exit)
	case exit.Planned, exit.Refused && exit.Damage == "":
		_ = n.tryStart() // the next look tries again
	default:
		n.c.t.Fatalf("%s ended by itself with %+v", n.host, exit)
	}
}

// poll holds every status to what must be true at any time.
func (n *node) poll() {
	t := n.c.t
	t.Helper()
	if n.status, n.silence = n.Status(t.Context()); n.silence != nil {
		return
	}
	s := n.status
	n.id, n.c.id, n.durable = cmp.Or(n.id, s.Member), cmp.Or(n.c.id, s.ClusterID), max(n.durable, s.Durable)
	var want string
	switch {
	case s.Member == "" || s.Member != n.id:
		want = fmt.Sprintf("the member %q", n.id)
	case s.ClusterID != n.c.id:
		want = fmt.Sprintf("the cluster %q", n.c.id)
	case !slices.IsSortedFunc(s.Members, func(a, b member.Member) int { return cmp.Compare(a.ID, b.ID) }):
		want = "the members sorted by ID"
	case s.InQuorum && (n.learner || s.Learner):
		want = "a learner outside the quorum"
	case s.InQuorum && !n.leaving && !slices.Contains(s.Members.Voters(), s.Member):
		want = "a member in the quorum among the voters"
	case s.MaxLearners < 1:
		want = "room for a learner"
	default:
		if gone := n.Vanished(); gone != "" && !n.ended() {
			t.Fatalf("%s: Vanished() = %q, but nothing was taken away", n.host, gone)
		}
		return
	}
	t.Fatalf("%s: Status() = %+v, want %s", n.host, s, want)
}

func (n *node) await(what string, ok func(member.Status) bool) member.Status {
	n.c.t.Helper()
	n.c.tend()
	n.c.await(n.host+" to report "+what, func() error {
		if n.silence == nil && !ok(n.status) {
			return fmt.Errorf("Status() = %+v", n.status)
		}
		return n.silence
	})
	return n.status
}

// checkNoQuorum takes the very next answer, after the hint that an agent would give.
func (n *node) checkNoQuorum() {
	n.c.t.Helper()
	if doubter, ok := n.Process.(store.Doubter); ok {
		doubter.Doubt()
	}
	if got := n.await("anything", func(member.Status) bool { return true }); got.InQuorum {
		n.c.t.Fatalf("%s: Status() = %+v, want no quorum", n.host, got)
	}
}

func (n *node) awaitQuorum() member.Status {
	n.c.t.Helper()
	return n.await("a quorum", func(s member.Status) bool { return s.InQuorum })
}

// awaitDismissal is for a member that has been removed.
func (n *node) awaitDismissal() {
	n.c.t.Helper()
	n.c.await(n.host+", which was removed, to end with Exit.Damage", func() error {
		if n.up {
			return fmt.Errorf("Status() = %+v, %v", n.status, n.silence) //nolint:errorlint // it may be nil
		}
		return nil
	})
}

func (n *node) inspect() store.Data {
	n.c.t.Helper()
	data, err := n.seat.Inspect(n.c.t.Context())
	if err != nil {
		n.c.t.Fatalf("%s: Inspect: %v", n.host, err)
	}
	return data
}

// checkDisk is for a member that has run and was ended.
func (n *node) checkDisk() {
	n.c.t.Helper()
	got := n.inspect()
	if got.Empty || got.Damage != "" || got.Member != n.id || got.ClusterID != n.c.id || got.Position < n.durable {
		n.c.t.Fatalf("%s: Inspect() = %+v, want sound data of member %s in cluster %s, up to %d", n.host, got, n.id, n.c.id, n.durable)
	}
}

// refuses checks that a start fails, and leaves the disk as it was.
func (n *node) refuses(what string, how store.Start) {
	n.c.t.Helper()
	before := n.inspect()
	if p, err := n.seat.Start(n.c.t.Context(), how); err == nil {
		p.Kill()
		n.c.t.Fatalf("%s: Start agreed to %s", n.host, what)
	}
	if after := n.inspect(); after != before {
		n.c.t.Fatalf("%s: refusing to %s changed Inspect() from %+v to %+v", n.host, what, before, after)
	}
}
