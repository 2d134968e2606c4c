package conformance

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/quorate-dev/quorate/internal/member"
	"github.com/quorate-dev/quorate/internal/store"
)

// failures is the life of three members that die and are replaced.
var failures = []step{
	{"an empty disk is not resumed", emptyDisk},
	{"one founder of three has no quorum", loneFounder},
	{"founders form one cluster", founding},
	{"leadership is handed over unless the status says otherwise", handingOver},
	{"acknowledged writes become durable", durability},
	{"a killed member's disk says whose it is", killedMember},
	{"a used disk is not founded on", usedDisk},
	{"a leader that is left alone answers and changes nothing", noQuorum},
	{"data survives the end of every member", restart},
	{"a dead voter is removed", deadVoter},
	{"it ends if it is resumed", removedWhileDown},
	{"its seat takes a new member", replacement},
	{"a follower that is removed ends", removedFollower},
}

func emptyDisk(c *cluster) {
	c.newFounders(3)
	n := c.members[0]
	if got := n.inspect(); got != (store.Data{Empty: true}) {
		c.t.Fatalf("Inspect() = %+v, want it empty and no more", got)
	}
	n.refuses("resume an empty disk", store.Start{Mode: store.Resume, Members: n.order.Members})
}

func loneFounder(c *cluster) {
	n := c.members[0]
	n.start()
	if n.checkNoQuorum(); n.status.Leader != "" {
		c.t.Fatalf("Status() = %+v, want no leader", n.status)
	}
}

func founding(c *cluster) {
	for _, n := range c.members[1:] {
		n.start()
	}
	c.write(c.settle())
	leader := c.settle()
	for _, n := range c.members {
		if s := n.status; s.Version != c.Version || s.ReadOnly != "" || s.Size <= 0 || s.NoHandOver != leader.status.NoHandOver {
			c.t.Errorf("%s: Status() = %+v, want a writable %s with some data, that hands over if its leader does", n.host, s, c.Version)
		}
	}
}

func handingOver(c *cluster) {
	leader := c.settle()
	followers := c.voters(leader)
	if leader.status.NoHandOver {
		if err := leader.HandOver(c.t.Context(), followers[0].id); !errors.Is(err, errors.ErrUnsupported) {
			c.t.Fatalf("HandOver = %v, want ErrUnsupported", err)
		}
		return
	}
	for _, heir := range []*node{followers[0], followers[1], followers[1]} {
		c.handOver(heir)
	}
	// An election may come between, but not every time.
	c.await("a follower's hand-over to do nothing", func() error {
		leader := c.settle()
		followers := c.voters(leader)
		if err := c.passing(followers[0].HandOver(c.t.Context(), followers[1].id)); err != nil {
			return err
		}
		if got := c.settle(); got != leader {
			return fmt.Errorf("leadership went from %s to %s", leader.host, got.host)
		}
		return nil
	})
}

func durability(c *cluster) {
	via := c.voters(c.settle())[0]
	before := via.status.Position
	c.write(via)
	written := via.awaitQuorum().Position
	if written <= before {
		c.t.Fatalf("writes took the position from %d to %d, want it later", before, written)
	}
	for _, n := range c.members {
		n.await(fmt.Sprint("a log that is durable up to ", written), func(s member.Status) bool { return s.Durable >= written })
	}
}

func killedMember(c *cluster) {
	n := c.voters(c.settle())[0]
	n.kill()
	if got := n.Exit(); got.Problem.Cause != member.Killed || got.Refused || got.Planned {
		c.t.Errorf("Exit() = %+v, want a plain kill", got)
	}
	n.checkDisk()
	c.checkData()
}

func usedDisk(c *cluster) {
	n := c.members[slices.IndexFunc(c.members, func(n *node) bool { return !n.up })]
	n.refuses("found on a used disk", n.order)
}

func noQuorum(c *cluster) {
	leader := c.settle()
	follower := c.voters(leader)[0]
	follower.stop()
	follower.checkDisk()
	leader.checkNoQuorum()
	c.wantNotNow("AddLearner", leader.AddLearner(c.t.Context(), c.Host(3)))
	c.wantNotNow("Remove", leader.Remove(c.t.Context(), follower.id))
}

func restart(c *cluster) {
	last := c.voters()[0]
	last.kill()
	last.checkDisk()
	// The first to return is the one that missed writes.
	nodes := slices.Clone(c.members)
	slices.SortStableFunc(nodes, func(a, b *node) int { return cmp.Compare(a.durable, b.durable) })
	nodes[0].start()
	nodes[0].checkNoQuorum()
	for _, n := range nodes[1:] {
		n.start()
	}
	c.checkData()
}

func deadVoter(c *cluster) {
	c.settle()
	n := c.members[0]
	n.kill()
	c.remove(n)
	c.checkData()
}

func removedWhileDown(c *cluster) {
	n := c.all[0]
	n.start()
	n.awaitDismissal()
}

func replacement(c *cluster) {
	n := c.add(0)
	c.catchUp(n)
	c.promote(n)
	c.checkData()
}

func removedFollower(c *cluster) {
	n := c.voters(c.settle())[0]
	c.remove(n)
	n.awaitDismissal()
	c.checkData()
}
