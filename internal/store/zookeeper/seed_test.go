package zookeeper

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"
	"github.com/google/go-cmp/cmp"

	"github.com/quorate-dev/quorate/internal/member"
	"github.com/quorate-dev/quorate/internal/store"
	"github.com/quorate-dev/quorate/internal/store/zookeeper/ensemble"
	"github.com/quorate-dev/quorate/internal/store/zookeeper/snapshot"
	"github.com/quorate-dev/quorate/internal/store/zookeeper/txnlog"
	"github.com/quorate-dev/quorate/test/seat"
)

func (n *node) wantVoters(hosts member.List) {
	n.t.Helper()
	want := slices.Clone(hosts)
	for i := range want {
		want[i].ID, want[i].Started = ensemble.ID(i+1).Member(), true
	}
	if diff := cmp.Diff(want, n.AwaitQuorum().Members); diff != "" {
		n.t.Errorf("the members of %s (-want +got):\n%s", n.driver.Seat, diff)
	}
}

func TestAnEnsembleIsRestoredBackedUpAndRecovered(t *testing.T) {
	eachVersionInPlainText(t, func(t *testing.T, c *cluster) {
		leader, followers := byRole(restoreUnderAClient(t, c))
		got := &chain{}
		got.file, got.at = followers[0].snapshot()
		stayIdle(t, got, leader, followers[0])
		loseTheLeader(t, got, leader, followers[0], followers[1])
		salvaged, want := dropAProposal(t, got, followers[0], followers[1], leader)

		extend(t, got.file, got.changes, want.Revision)
		exact := c.restore(store.Seed{Snapshot: got.file, Exact: true}, 3, 1)[0]
		if sum := exact.fingerprint(want.Revision); sum != want {
			t.Errorf("after three epochs, Fingerprint() = %+v, want %+v", sum, want)
		}
		exact.wantNodes(len([]string{"secret", "news"}) + load)
		exact.Kill()
		recoverAndGrow(t, c, store.Seed{Snapshot: salvaged, Seen: want.Revision})
	})
}

func TestAMovedSessionLastsUntilItExpires(t *testing.T) {
	eachVersionInPlainText(t, func(t *testing.T, c *cluster) {
		c.settings.Config["minSessionTimeout"], c.settings.Config["maxSessionTimeout"] = "20000", "20000"
		old := c.found(1)[0]
		user := old.client()
		_, err := user.Create("/lock", nil, zk.FlagEphemeral, anyone)
		must(t, err)
		file, _ := old.snapshot()
		old.Kill()
		user.Close()

		observer := c.restore(store.Seed{Snapshot: file, Moved: true}, 1, 1)[0].client()
		defer observer.Close()
		held, _, gone, err := observer.ExistsW("/lock")
		if must(t, err); !held {
			t.Fatal("the lock is gone at once")
		}
		select {
		case <-gone:
		case <-time.After(seat.Patience):
			t.Error("the lock outlasts a client that never came back")
		}
	})
}

// restoreUnderAClient makes three out of an ensemble that had a learner and an observer, and kept no digests.
func restoreUnderAClient(t *testing.T, c *cluster) []*node {
	c.settings.Config["digest.enabled"] = "false"
	old := c.found(1)[0]
	delete(c.settings.Config, "digest.enabled")
	if got, err := old.source().Fingerprint(t.Context(), 0); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("without digests, Fingerprint() = %+v, %v, want it unsupported", got, err)
	}
	old.Invite(c.Host(7))
	must(t, old.Process.(*process).change(t.Context(), "observe", func(ctx context.Context, s *session, m membership) error {
		return s.reconfigure(ctx, m.config.With(ensemble.Observer(9, c.Host(8))))
	}))
	user := old.client()
	defer user.Close()
	must(t, user.AddAuth("digest", []byte("ann:pw")))
	_, lockErr := user.Create("/lock", nil, zk.FlagEphemeral, anyone)
	_, secretErr := user.Create("/secret", []byte("s"), 0, zk.DigestACL(zk.PermAll, "ann", "pw"))
	must(t, errors.Join(lockErr, secretErr))
	file, _ := old.snapshot()
	_, lostErr := user.Create("/lost", nil, 0, anyone)
	_, _, watch, err := user.ExistsW("/never")
	must(t, errors.Join(lostErr, err))
	old.Kill()
	if err := old.driver.Seed(t.Context(), store.Seed{Snapshot: file, Members: c.Members(1)}); !strings.Contains(fmt.Sprint(err), "not empty") {
		t.Errorf("seeding over data: got %v, want a refusal", err)
	}
	refuseDamage(t, c, file)

	const seen = 50_000 << 32
	three := c.restore(store.Seed{Snapshot: file, Seen: seen}, 0, 3)
	select {
	case got := <-watch:
		if !errors.Is(got.Err, zk.ErrSessionExpired) {
			t.Errorf("the running client was told %+v, want that its session has expired", got)
		}
	case <-time.After(seat.Patience):
		t.Error("the running client was told nothing, want that its session has expired")
	}
	for _, n := range three {
		n.wantVoters(c.Members(3))
		if got := slices.Sorted(slices.Values(n.children("/"))); !slices.Equal(got, []string{"secret", "zookeeper"}) {
			t.Errorf("%s has %v, want neither the lock nor the later write", n.driver.Seat, got)
		}
	}
	if got := three[0].AwaitQuorum().Position; got < seen+1000<<32 {
		t.Errorf("got position %#x, want one well above %#x", got, seen)
	}
	stranger := three[1].client()
	defer stranger.Close()
	if _, _, err := stranger.Get("/secret"); !errors.Is(err, zk.ErrNoAuth) {
		t.Errorf("a stranger got %v, want %v", err, zk.ErrNoAuth)
	}
	must(t, stranger.AddAuth("digest", []byte("ann:pw")))
	if got, _, err := stranger.Get("/secret"); string(got) != "s" {
		t.Errorf("its owner got %q, %v, want the secret", got, err)
	}
	return three
}

// recoverAndGrow founds one member on a survivor's data, whose agent must be able to add another.
func recoverAndGrow(t *testing.T, c *cluster, seed store.Seed) {
	one := c.restore(seed, 3, 1)[0]
	one.wantVoters(c.Members(4)[3:])
	joiner, order := c.node(4), one.Invite(c.Host(4))
	joiner.Start(order)
	seat.Insist(t, func(ctx context.Context) error {
		_, _ = joiner.Status(ctx)
		return one.Promote(ctx, order.Self)
	})
	joiner.wantVoters(c.Members(5)[3:])
	joiner.wantNodes(len([]string{"secret", "news", "proposal"}) + load)
}

// forge restores a history with one byte changed. The record keeps the live ensemble's digest.
func forge(t *testing.T, c *cluster, live *node) {
	file, taken := live.snapshot()
	live.write("a", 3)
	want := live.fingerprint(0)
	changes, err := live.changes(taken, want.Revision)
	must(t, err)
	i := slices.IndexFunc(changes, func(c member.Change) bool { return bytes.Contains(c.Body, []byte("vvv")) })
	r := recordOf(t, changes[i])
	changes[i] = snapshot.Change(r.Zxid()-1, bytes.Replace(r, []byte("vvv"), []byte("vwv"), 1))
	extend(t, file, changes, want.Revision)
	forged := c.restore(store.Seed{Snapshot: file, Exact: true}, 1, 1)[0]
	defer forged.Kill()
	if got := forged.fingerprint(want.Revision); got.Sum == want.Sum || got.Revision != want.Revision {
		t.Errorf("a forgery's Fingerprint() = %+v, want another sum than %+v", got, want)
	}
}

func recordOf(t *testing.T, change member.Change) txnlog.Record {
	t.Helper()
	r, err := txnlog.ParseRecord(change.Body[9:])
	must(t, err)
	return r
}

func refuseDamage(t *testing.T, c *cluster, file string) {
	whole, err := os.ReadFile(file)
	must(t, err)
	n, bad := c.node(0), filepath.Join(t.TempDir(), "bad")
	for _, i := range []int{0, len(whole) / 3, len(whole) - 20, len(whole) - 5} {
		flipped := slices.Clone(whole)
		flipped[i] ^= 1
		for how, content := range map[string][]byte{"cut": whole[:i], "flipped": flipped} {
			must(t, os.WriteFile(bad, content, 0o600))
			err := n.driver.Seed(t.Context(), store.Seed{Snapshot: bad, Members: c.Members(1)})
			if data := n.Inspect(); err == nil || !data.Empty {
				t.Fatalf("%s at byte %d: Seed() = %v, and left %+v; want an error and no data", how, i, err, data)
			}
		}
	}
	must(t, n.driver.Seed(t.Context(), store.Seed{Snapshot: file, Members: c.Members(1)}))
}
