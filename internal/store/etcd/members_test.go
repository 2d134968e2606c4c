package etcd

import (
	"context"
	"errors"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/quorate-dev/quorate/internal/member"
	"github.com/quorate-dev/quorate/internal/store"
	"github.com/quorate-dev/quorate/test/lab/etcdbin"
)

func TestAMemberIsReplaced(t *testing.T) {
	eachVersion(t, func(t *testing.T, c *cluster) {
		nodes := c.found(3)
		voter, lost := nodes[1], nodes[0]
		old := lost.awaitQuorum().Member
		voter.write(10, 10)
		lost.Kill()

		for range 2 {
			insist(t, func(ctx context.Context) error { return voter.Remove(ctx, old) })
		}
		lost.resume()
		if got := lost.awaitExit(); got.Damage != removed || got.Refused {
			t.Errorf("a removed member's Exit() = %+v, want the damage %q", got, removed)
		}

		newcomer, order := c.learner(voter, 0)
		insist(t, func(ctx context.Context) error { return voter.AddLearner(ctx, c.Host(0)) })
		if got, _ := order.Members.ByID(order.Self); len(order.Members) != 3 || !got.Learner || got.Started {
			t.Errorf("got the list %+v, want three with a learner that has not started", order.Members)
		}
		if err := voter.Promote(t.Context(), order.Self); !errors.Is(err, member.ErrNotNow) {
			t.Errorf("Promote before the start = %v, want ErrNotNow", err)
		}
		if got := newcomer.join(order); got.Member != order.Self || !got.Learner || got.InQuorum || got.Durable != 0 || len(got.Members) != 3 {
			t.Errorf("the learner's Status() = %+v, want learner %s of three, outside the quorum", got, order.Self)
		}
		if err := newcomer.Remove(t.Context(), old); !errors.Is(err, member.ErrNotNow) {
			t.Errorf("Remove through a learner = %v, want ErrNotNow", err)
		}
		for range 2 {
			insist(t, func(ctx context.Context) error { return voter.Promote(ctx, order.Self) })
		}
		if got := newcomer.awaitQuorum().Members.Voters(); len(got) != 3 || slices.Contains(got, old) {
			t.Errorf("got the voters %v, want three without %s", got, old)
		}
	})
}

func TestLearnersJoinTogetherWhereTheVersionAllows(t *testing.T) {
	eachVersion(t, func(t *testing.T, c *cluster) {
		voter := c.found(1)[0]
		want := maxLearners
		if c.Config.Version == "3.5.36" {
			want = 1
		}
		voter.await("the version's limit on learners", func(s member.Status) bool { return s.MaxLearners == want })
		first, firstOrder := c.learner(voter, 1)
		if want == 1 {
			if err := voter.AddLearner(t.Context(), c.Host(2)); !errors.Is(err, member.ErrNotNow) {
				t.Errorf("adding a second learner = %v, want ErrNotNow", err)
			}
			return
		}
		second, secondOrder := c.learner(voter, 2)
		first.join(firstOrder) // its order names a list that is out of date
		second.join(secondOrder)
		for _, id := range []member.ID{firstOrder.Self, secondOrder.Self} {
			insist(t, func(ctx context.Context) error { return voter.Promote(ctx, id) })
		}
		if got := second.awaitQuorum().Members.Voters(); len(got) != 3 {
			t.Errorf("got the voters %v, want three", got)
		}
	})
}

func TestAMemberRemovedWhileItRunsSaysSo(t *testing.T) {
	eachVersion(t, func(t *testing.T, c *cluster) {
		voter := c.found(1)[0]
		learner, order := c.learner(voter, 1)
		learner.join(order)
		insist(t, func(ctx context.Context) error { return voter.Remove(ctx, order.Self) })
		eventually(t, func() error {
			_, _ = learner.Status(t.Context()) // as the agent does, and it can make etcd panic
			if !learner.ended() {
				return errors.New("the removed member still runs")
			}
			return nil
		})
		if got := learner.Exit(); got.Damage != removed {
			t.Errorf("Exit() = %+v, want the damage %q", got, removed)
		}
		if err := voter.Promote(t.Context(), order.Self); !errors.Is(err, member.ErrNotNow) {
			t.Errorf("promoting a removed member = %v, want ErrNotNow", err)
		}
	})
}

func TestHandOver(t *testing.T) {
	eachVersion(t, func(t *testing.T, c *cluster) {
		nodes := c.found(2)
		for _, heir := range []*node{nodes[0], nodes[1], nodes[1]} {
			to := heir.awaitQuorum().Member
			insist(t, func(ctx context.Context) error {
				err := errors.Join(nodes[0].HandOver(ctx, to), nodes[1].HandOver(ctx, to))
				if got := heir.awaitQuorum().Leader; err == nil && got != to {
					return member.NotNow("the leader is %s, want %s", got, to)
				}
				return err
			})
		}
	})
}

func TestJoinStartsOnlyItsOwnLearner(t *testing.T) {
	c := newCluster(t, etcdbin.Default)
	voter := c.found(1)[0]
	learner, order := c.learner(voter, 1)
	refused := func(n *node, order store.Start, want string) {
		t.Helper()
		eventually(t, func() error {
			p, err := n.driver.Start(t.Context(), order)
			if err == nil {
				p.Kill()
				t.Fatalf("Start succeeded, want %q", want)
			}
			if !strings.Contains(err.Error(), want) {
				return err
			}
			return nil
		})
	}
	refused(learner, store.Start{Mode: store.Join, Members: order.Members, Self: "abc"}, "does not list member abc")
	refused(c.node(2), order, "does not list member")
	refused(learner, store.Start{Mode: store.Join, Members: member.List{{Host: c.Host(7)}}, Self: order.Self}, "no voter")

	learner.join(order)
	insist(t, func(ctx context.Context) error { return voter.Promote(ctx, order.Self) })
	learner.awaitQuorum()
	learner.Kill()
	refused(learner, order, "is not empty")
	refused(c.node(1), order, "is a voter")
}

func TestIDsAreSpelledAsByEtcdctl(t *testing.T) {
	c := newCluster(t, etcdbin.Default)
	c.Config.ClientTLS = member.Disabled
	s := c.found(1)[0].awaitQuorum()
	out, err := exec.CommandContext(t.Context(), filepath.Join(c.bin, "etcdctl"),
		"--endpoints="+c.Host(0)+":2379", "--dial-timeout=1m", "--command-timeout=1m", "member", "list").Output()
	if want := string(s.Member) + ", started, main-0, " + peerURL(c.Host(0)); err != nil || !strings.HasPrefix(string(out), want) {
		t.Errorf("etcdctl printed %q, %v; want %q", out, err, want)
	}
}
