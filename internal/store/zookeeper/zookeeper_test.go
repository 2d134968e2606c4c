package zookeeper

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/quorate-dev/quorate/internal/member"
	"github.com/quorate-dev/quorate/internal/pki"
	"github.com/quorate-dev/quorate/internal/store"
	"github.com/quorate-dev/quorate/internal/store/zookeeper/datadir"
	"github.com/quorate-dev/quorate/internal/store/zookeeper/settings"
	"github.com/quorate-dev/quorate/test/lab/zkbin"
	"github.com/quorate-dev/quorate/test/seat"
)

// The agent would never start an emptied disk as a voter. Should anything else,
// ZooKeeper as it is configured still does not count it.
func TestAnEmptyServerGivesAStaleOneNoQuorum(t *testing.T) {
	eachVersion(t, func(t *testing.T, c *cluster) {
		nodes := c.found(3)
		good, stale, wiped := nodes[0], nodes[1], nodes[2]
		stale.Kill()
		good.write("a", 20)
		good.awaitDurable()
		good.Kill()
		wiped.Kill()

		removeAll(t, wiped.files("version-2/*[^n]")...) // all but the label
		d := wiped.driver
		j, err := findJava(d.path)
		must(t, err)
		wiped.Process, err = d.run(j, filepath.Join(d.DataDir, "conf", "zoo.cfg"), 3, 0)
		must(t, err)
		stale.Resume()
		seat.Eventually(t, func() error {
			text, err := os.ReadFile(stale.driver.Log.(*os.File).Name())
			if heard := strings.Count(string(text), "n.zxid:0xffffffffffffffff"); err != nil || heard < 4 {
				return fmt.Errorf("the stale server has heard from the empty one %d times, %w", heard, err)
			}
			return nil
		})
		if s := stale.Await("an answer", func(member.Status) bool { return true }); s.InQuorum {
			t.Fatalf("Status() = %+v, want no quorum", s)
		}
		good.Resume()
		stale.AwaitQuorum()
		stale.wantNodes(20)
	})
}

func TestALearnerThatRestartsIsPromotedAndRemoved(t *testing.T) {
	eachVersion(t, func(t *testing.T, c *cluster) {
		voter := c.found(1)[0]
		voter.write("a", 20)
		learner, order := c.node(1), voter.Invite(c.Host(1))
		caughtUp := func(s member.Status) bool {
			self, _ := s.Members.ByID(order.Self)
			return s.Learner && self.Started
		}
		learner.Start(order)
		learner.Await("to catch up", caughtUp)
		learner.Kill()
		learner.Resume()
		learner.Await("to catch up again", caughtUp)
		seat.Insist(t, func(ctx context.Context) error { return voter.Promote(ctx, order.Self) })
		learner.AwaitQuorum()

		// Both come back on the list that they had last, or the first would lead alone.
		voter.Kill()
		learner.Kill()
		voter.Resume()
		if s := voter.Await("an answer", func(member.Status) bool { return true }); len(s.Members.Voters()) != 2 {
			t.Fatalf("Status() = %+v, want two voters", s)
		}
		learner.Resume()
		learner.AwaitQuorum()
		learner.wantNodes(20)

		seat.Insist(t, func(ctx context.Context) error { return voter.Remove(ctx, order.Self) })
		if got := learner.AwaitExit().Damage; got != datadir.Removed || learner.Inspect().Damage != got {
			t.Errorf("got the damage %q, then %q, want %q from both", got, learner.Inspect().Damage, datadir.Removed)
		}
	})
}

// A 3.9.3 that was sent what it had missed forgets to keep that for its own followers.
func TestALeaderThatCaughtUpPassesOnAllThatItMissed(t *testing.T) {
	c := newCluster(t, "3.9.3")
	first := c.found(1)[0]
	heir, heirOrder := c.node(1), first.Invite(c.Host(1))
	late, lateOrder := c.node(2), first.Invite(c.Host(2))
	synced := func(s member.Status) bool { return s.Position > 0 }
	heir.Start(heirOrder)
	late.Start(lateOrder)
	heir.Await("to catch up", synced)
	late.Await("to catch up", synced)
	first.write("a", 5)
	heir.wantNodes(5)
	late.Kill()
	heir.Kill()
	first.write("b", 5)

	heir.Resume()
	seat.Insist(t, func(ctx context.Context) error { return heir.Promote(ctx, heirOrder.Self) })
	seat.Insist(t, func(ctx context.Context) error { return heir.Remove(ctx, "1") })
	heir.Await("to lead", func(s member.Status) bool { return s.Leader != "" })
	late.Resume() // the first still runs, since nothing polls it, and tells it who leads
	late.wantNodes(10)
}

func TestALearnerWithoutALeaderHasNoPosition(t *testing.T) {
	c := newCluster(t, zkbin.Default)
	voter := c.found(1)[0]
	learner, order := c.node(1), voter.Invite(c.Host(1))
	learner.Start(order)
	learner.Await("to catch up", func(s member.Status) bool { return s.Position > 0 })
	voter.Kill()
	learner.Await("the end of its log, but nothing that would get it promoted", func(s member.Status) bool { return s.Position == 0 && s.Logged > 0 })
}

func TestOnlyTheAgentChangesTheList(t *testing.T) {
	eachVersion(t, func(t *testing.T, c *cluster) {
		n := c.found(1)[0]
		n.Invite(c.Host(1))
		user := n.client()
		text, _, err := user.Get(configNode)
		must(t, err)
		if _, err := user.Reconfig(strings.Fields(string(text))[:1], -1); !errors.Is(err, zk.ErrNoAuth) {
			t.Errorf("a client's reconfiguration = %v, want %v", err, zk.ErrNoAuth)
		}
		if _, err := user.Set(rosterNode, nil, -1); !errors.Is(err, zk.ErrNoAuth) {
			t.Errorf("a client's change to the roster = %v, want %v", err, zk.ErrNoAuth)
		}
		if err := user.Delete(rosterNode, -1); !errors.Is(err, zk.ErrNoAuth) {
			t.Errorf("a client's deletion of the roster = %v, want %v", err, zk.ErrNoAuth)
		}
		if _, err := user.Create(ownTree+"/quota/mine", nil, 0, zk.WorldACL(zk.PermAll)); err != nil {
			t.Errorf("a client's quota = %v, want it to be set", err)
		}
		_, password, _ := strings.Cut(n.Process.(*process).login, ":")
		for _, path := range append(n.files("conf/*"), n.driver.Log.(*os.File).Name()) {
			if text, err := os.ReadFile(path); err != nil || strings.Contains(string(text), password) {
				t.Errorf("%s holds the password, or: %v", path, err)
			}
		}
	})
}

func TestPollsLeaveNothingBehind(t *testing.T) {
	n := newCluster(t, zkbin.Default).found(1)[0]
	const polls = 200
	before := n.AwaitQuorum().Position
	for range polls {
		n.AwaitQuorum()
	}
	if logged := n.AwaitQuorum().Position - before; logged > polls/20 {
		t.Errorf("%d polls logged %d transactions, want next to none", polls, logged)
	}
	got := slices.Sorted(slices.Values(append(n.children("/"), n.children(ownTree)...)))
	if want := []string{"config", "quota", "zookeeper"}; !slices.Equal(got, want) {
		t.Errorf("got the nodes %v, want only %v", got, want)
	}
}

func TestALeaderInDoubtProvesItsQuorum(t *testing.T) {
	c := newCluster(t, zkbin.Default)
	c.settings.Config["syncLimit"] = "600" // so that ZooKeeper would never notice by itself
	nodes := c.found(2)
	if nodes[0].AwaitQuorum().Leader == "" {
		slices.Reverse(nodes)
	}
	leader, follower := nodes[0], nodes[1]
	pid := follower.Process.(*process).child.PID()
	must(t, syscall.Kill(pid, syscall.SIGSTOP))
	seat.Eventually(t, func() error {
		if s, err := follower.Status(t.Context()); err == nil {
			return fmt.Errorf("the frozen server's Status() = %+v, want an error", s)
		}
		return nil
	})
	leader.Process.(store.Doubter).Doubt()
	for range 2 {
		if s, _ := leader.Status(t.Context()); s.InQuorum {
			t.Errorf("Status() = %+v with its follower frozen, want no quorum", s)
		}
	}
	must(t, syscall.Kill(pid, syscall.SIGCONT))
	leader.AwaitQuorum()
}

func TestClientTLS(t *testing.T) {
	eachVersion(t, func(t *testing.T, c *cluster) {
		// The one disk goes through every mode, as in a rollout.
		n := c.found(1)[0]
		for _, mode := range []member.ClientTLS{member.Disabled, member.ServerOnly, member.Mutual} {
			n.Kill()
			n.switchTo(mode)
			n.Resume()
			n.AwaitQuorum()
			stranger := door{address: n.driver.address}
			if _, err := stranger.askRole(t.Context()); (err == nil) != (mode == member.Disabled) {
				t.Errorf("%s: a client in plain text got %v", mode, err)
			}
			// The CA of peers is not that of clients.
			config, err := n.driver.TLSConfig("localhost", member.ClientCAFile, member.PeerCertFile, member.PeerKeyFile)
			must(t, err)
			if err := greet(n.driver.Local(settings.ClientPort), config); (err == nil) != (mode == member.ServerOnly) {
				t.Errorf("%s: a client without a certificate of the client CA got %v", mode, err)
			}
		}
	})
}

func TestWithoutAQuorumClientsGetNoHandshakeAndTheAgentAStatus(t *testing.T) {
	eachVersion(t, func(t *testing.T, c *cluster) {
		alone := c.node(0)
		alone.switchTo(member.Mutual)
		alone.Start(store.Start{Mode: store.Found, Members: c.Members(3)})
		alone.Await("an answer", func(s member.Status) bool { return !s.InQuorum })
		if _, err := alone.driver.dial(t.Context()); !errors.Is(err, errTurnedAway) {
			t.Errorf("dial() = %v, want %v", err, errTurnedAway)
		}
	})
}

func greet(address string, config *tls.Config) error {
	conn, err := tls.Dial("tcp", address, config)
	if err != nil {
		return err
	}
	defer conn.Close()
	if _, err := conn.Write([]byte("ruok")); err != nil {
		return err
	}
	_, err = io.ReadFull(conn, make([]byte, 4)) // under TLS 1.2 one Read may give both the answer and EOF
	return err
}

func TestARenewedCertificateNeedsNoRestart(t *testing.T) {
	eachVersion(t, func(t *testing.T, c *cluster) {
		// The only member leads, and so listens on both peer ports.
		n := c.found(1)[0]
		d := n.driver
		awaitServed := func(port int, config *tls.Config, certFile, keyFile string) {
			t.Helper()
			want, err := tls.LoadX509KeyPair(filepath.Join(d.TLSDir, certFile), filepath.Join(d.TLSDir, keyFile))
			must(t, err)
			seat.Eventually(t, func() error {
				conn, err := tls.Dial("tcp", d.Local(port), config)
				if err != nil {
					return err
				}
				defer conn.Close()
				if !conn.ConnectionState().PeerCertificates[0].Equal(want.Leaf) {
					return fmt.Errorf("port %d serves another certificate", port)
				}
				return nil
			})
		}
		peer, err := d.TLSConfig(d.Host, member.PeerCAFile, member.PeerClientCertFile, member.PeerClientKeyFile)
		must(t, err)
		awaitPeerPorts := func() {
			t.Helper()
			for _, port := range []int{settings.QuorumPort, settings.ElectionPort} {
				awaitServed(port, peer, member.PeerCertFile, member.PeerKeyFile)
			}
		}

		awaitPeerPorts() // Java reads the first certificate only once it is called
		// A certificate that comes along with other CAs must not be lost to their reloading.
		for round := range 4 {
			c.Certify(d.Options)
			must(t, os.WriteFile(filepath.Join(d.TLSDir, member.PeerCAFile), bytes.Repeat(c.PeerCA.Pair().Cert, 2+round), 0o600))
			awaitPeerPorts()
		}
		seat.Eventually(t, func() error {
			if got, err := os.ReadFile(d.scratch(peerTruststore)); err != nil || len(got) != 5*len(c.PeerCA.Pair().Cert) {
				return errors.Join(err, errors.New("the last CAs have not been passed on"))
			}
			return nil
		})
		if d.Version != "3.8.0" {
			client, err := d.TLSConfig("localhost", member.ClientCAFile, member.AdminCertFile, member.AdminKeyFile)
			must(t, err)
			awaitServed(settings.ClientPort, client, member.ServerCertFile, member.ServerKeyFile)
		}
	})
}

func TestAnExpiredCertificateThatCannotBeReloadedEndsTheRun(t *testing.T) {
	c := newCluster(t, "3.8.0")
	n := c.node(0)
	expired, err := c.ClientCA.Issue(pki.Leaf{CommonName: "old", Names: []string{"localhost"}, Server: true}, time.Now().Add(-10*time.Minute), time.Minute)
	must(t, err)
	must(t, os.WriteFile(filepath.Join(n.driver.TLSDir, member.ServerCertFile), expired.Cert, 0o600))
	must(t, os.WriteFile(filepath.Join(n.driver.TLSDir, member.ServerKeyFile), expired.Key, 0o600))
	n.Start(store.Start{Mode: store.Found, Members: c.Members(1)})
	seat.Eventually(t, func() error {
		if _, err := n.Status(t.Context()); err == nil || !strings.Contains(err.Error(), "expired") {
			return fmt.Errorf("Status() = %w, want it to name the certificate", err)
		}
		return nil
	})
	c.Certify(n.driver.Options)
	if got := n.AwaitExit(); !got.Planned {
		t.Fatalf("Exit() = %+v, want it planned", got)
	}
	n.Resume()
	n.AwaitQuorum()
}

func TestTheUsersSettingsTakeEffect(t *testing.T) {
	c := newCluster(t, zkbin.Default)
	c.settings.Config = map[string]string{wordsKey: "conf, envi", "maxSessionTimeout": "77000", bufferKey: "3000000", "note": "$(é) = #1"}
	c.settings.JVMOptions = []string{"-Xmx77m", "-XX:+UseG1GC", "-Duser.name=a b;$c"}
	n := c.found(1)[0]
	for word, want := range map[string]string{"conf": "maxSessionTimeout=77000", "envi": "user.name=a b;$c\n", "ruok": "imok"} {
		if got, err := n.driver.say(t.Context(), word); err != nil || !strings.Contains(got, want) {
			t.Errorf("%s = %q, %v; want %q in it", word, got, err, want)
		}
	}
	if got, _ := n.driver.say(t.Context(), "envi"); !strings.Contains(got, "os.memory.max=78MB") {
		t.Errorf("got %s, want the user's heap, rounded up", got)
	}
	if _, err := n.client().Create("/large", make([]byte, 1_400_000), 0, zk.WorldACL(zk.PermAll)); err != nil {
		t.Errorf("a node above the usual limit: %v", err)
	}
}

func TestOldSnapshotsAndLogsArePurged(t *testing.T) {
	c := newCluster(t, zkbin.Default)
	c.settings.Config["snapCount"] = "10"
	n := c.found(1)[0]
	n.write("a", 200)
	n.Kill()
	before := len(n.files("version-2/*.[0-9]*"))
	n.Resume() // it purges as it starts, and every hour from then
	n.AwaitQuorum()
	seat.Eventually(t, func() error {
		if got := len(n.files("version-2/*.[0-9]*")); got > before/2 {
			return fmt.Errorf("got %d files of %d", got, before)
		}
		return nil
	})
	n.wantNodes(200)
	n.Kill()
	if got := n.Inspect(); got.Damage != "" {
		t.Errorf("Inspect() = %+v, want no damage", got)
	}
}

func TestWhyItDoesNotStart(t *testing.T) {
	tests := map[string]struct {
		settings settings.Settings
		want     string
	}{
		"an unknown option":  {settings.Settings{JVMOptions: []string{"-XX:+NoSuchOption"}}, "NoSuchOption"},
		"a heap too small":   {settings.Settings{JVMOptions: []string{"-Xmx1m"}}, "heap"},
		"a word for a count": {settings.Settings{Config: map[string]string{"tickTime": "soon"}}, `"soon"`},
	}
	eachVersion(t, func(t *testing.T, c *cluster) {
		for name, test := range tests {
			c.settings = test.settings
			n := c.node(0)
			n.Start(store.Start{Mode: store.Found, Members: c.Members(1)})
			got := n.AwaitExit()
			if got.Problem.Cause != member.BadSettings || !strings.Contains(got.Problem.Detail, test.want) || !got.Refused || !n.Inspect().Empty {
				t.Errorf("%s: Exit() = %+v with %+v, want a refusal for bad settings that says %s, and no data", name, got, n.Inspect(), test.want)
			}
		}
	})
}

func TestAFullVolumeIsNamed(t *testing.T) {
	eachVersion(t, func(t *testing.T, c *cluster) {
		c.settings.Config["snapCount"] = "10"
		n := c.found(1)[0]
		// Whichever log comes next finds no room.
		next := n.AwaitQuorum().Position + 1
		for z := next; z < next+30; z++ {
			must(t, os.Symlink("/dev/full", filepath.Join(n.driver.DataDir, "version-2", fmt.Sprintf("log.%x", uint64(z)))))
		}
		conn := n.client()
		for i := 0; i < 30 && !n.Ended(); i++ {
			_, _ = conn.Set("/", nil, -1)
		}
		if got := n.AwaitExit(); got.Problem.Cause != member.VolumeFull || got.Damage != "" {
			t.Errorf("Exit() = %+v, want a full volume and no damage", got)
		}
	})
}
