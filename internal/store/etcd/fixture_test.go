package etcd

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"google.golang.org/grpc"

	"github.com/quorate-dev/quorate/internal/member"
	"github.com/quorate-dev/quorate/internal/store"
	"github.com/quorate-dev/quorate/internal/store/etcd/settings"
	"github.com/quorate-dev/quorate/test/lab/etcdbin"
	"github.com/quorate-dev/quorate/test/seat"
)

// patience only keeps a failing test from hanging.
const patience = 90 * time.Second

var versions = []string{"3.5.36", "3.6.17", "3.7.4"}

func eachVersion(t *testing.T, test func(t *testing.T, c *cluster)) {
	t.Parallel()
	for _, version := range versions {
		t.Run(version, func(t *testing.T) { test(t, newCluster(t, version)) })
	}
}

// cluster makes seats that run one version of real etcd.
type cluster struct {
	*seat.Cluster
	t        *testing.T
	bin      string
	settings settings.Settings
}

func newCluster(t *testing.T, version string) *cluster {
	t.Helper()
	t.Parallel()
	bin, err := etcdbin.Dir(t.Context(), version)
	if err != nil {
		t.Fatal(err)
	}
	c := &cluster{Cluster: seat.NewCluster(t), t: t, bin: bin}
	c.Config.Version = version
	// Elections take most of a test's time.
	c.settings.Flags = map[string]string{"heartbeat-interval": "30", "election-timeout": "300"}
	return c
}

// snapshotOften makes a member that misses a few writes need a snapshot. On 3.5
// it must miss 5000.
func (c *cluster) snapshotOften() {
	c.settings.Flags["snapshot-count"] = "20"
	if c.Config.Version != "3.5.36" {
		c.settings.Flags["snapshot-catchup-entries"] = "5"
	}
}

// node is a seat, and the process that last ran in it.
type node struct {
	store.Process
	t      *testing.T
	driver *driver
}

func (c *cluster) node(n int) *node {
	c.t.Helper()
	o := c.Seat(n)
	var err error
	if o.Settings, err = json.Marshal(c.settings); err != nil {
		c.t.Fatal(err)
	}
	log, err := os.Create(filepath.Join(c.t.TempDir(), "log"))
	if err != nil {
		c.t.Fatal(err)
	}
	o.Log = log
	s, err := New(o)
	if err != nil {
		c.t.Fatal(err)
	}
	made := &node{t: c.t, driver: s.(*driver)}
	made.driver.program = filepath.Join(c.bin, "etcd")
	c.t.Cleanup(func() {
		if made.Process != nil {
			made.Kill()
		}
		_ = log.Close()
		if text, _ := os.ReadFile(log.Name()); c.t.Failed() {
			c.t.Logf("the log of %s ends:\n%s", o.Seat, text[max(0, len(text)-4000):])
		}
	})
	return made
}

// found returns n voters that are all in quorum.
func (c *cluster) found(n int) []*node {
	c.t.Helper()
	nodes := make([]*node, n)
	for i := range nodes {
		nodes[i] = c.node(i)
		nodes[i].start(store.Start{Mode: store.Found, Members: c.Members(n)})
	}
	for _, n := range nodes {
		n.awaitQuorum()
	}
	return nodes
}

// learner adds seat n through a voter, and returns it with its order to join.
func (c *cluster) learner(voter *node, n int) (*node, store.Start) {
	c.t.Helper()
	insist(c.t, func(ctx context.Context) error { return voter.AddLearner(ctx, c.Host(n)) })
	list := voter.awaitQuorum().Members
	self, _ := list.ByHost(c.Host(n))
	return c.node(n), store.Start{Mode: store.Join, Members: list, Self: self.ID}
}

// insist repeats a change for as long as the answer is "not now".
func insist(t *testing.T, change func(context.Context) error) {
	t.Helper()
	eventually(t, func() error {
		err := change(t.Context())
		if err != nil && !errors.Is(err, member.ErrNotNow) {
			t.Fatalf("got %v, want success or ErrNotNow", err)
		}
		return err
	})
}

func eventually(t *testing.T, check func() error) {
	t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(20 * time.Millisecond) {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatal(err)
		}
	}
}

func (n *node) start(start store.Start) {
	n.t.Helper()
	insist(n.t, func(ctx context.Context) error {
		p, err := n.driver.Start(ctx, start)
		if err == nil {
			n.Process = p
		}
		return err
	})
}

func (n *node) resume() { n.t.Helper(); n.start(store.Start{Mode: store.Resume}) }

// join starts again whenever etcd refuses or the driver ends it, as the agent does.
func (n *node) join(start store.Start) member.Status {
	n.t.Helper()
	n.start(start)
	var s member.Status
	eventually(n.t, func() (err error) {
		if n.ended() && n.Exit().Refused {
			n.start(start)
		}
		n.resumeIfPlanned()
		if s, err = n.Status(n.t.Context()); err == nil && s.Leader == "" {
			err = errors.New("the learner has no leader")
		}
		return err
	})
	return s
}

// resumeIfPlanned reports whether the process has ended for any other reason.
func (n *node) resumeIfPlanned() (failed bool) {
	n.t.Helper()
	if !n.ended() {
		return false
	}
	if !n.Exit().Planned {
		return true
	}
	n.resume()
	return false
}

func (n *node) ended() bool {
	select {
	case <-n.Done():
		return true
	default:
		return false
	}
}

func (n *node) await(what string, ok func(member.Status) bool) member.Status {
	n.t.Helper()
	var s member.Status
	eventually(n.t, func() (err error) {
		if n.resumeIfPlanned() {
			n.t.Fatalf("%s ended with %+v; want %s", n.driver.Seat, n.Exit(), what)
		}
		if s, err = n.Status(n.t.Context()); err != nil || !ok(s) {
			return fmt.Errorf("%s: Status() = %+v, %v; want %s", n.driver.Seat, s, err, what) //nolint:errorlint // err may be nil
		}
		return nil
	})
	return s
}

func (n *node) awaitQuorum() member.Status {
	n.t.Helper()
	return n.await("a quorum", func(s member.Status) bool { return s.InQuorum })
}

func (n *node) awaitExit() store.Exit {
	n.t.Helper()
	select {
	case <-n.Done():
	case <-time.After(patience):
		n.t.Fatalf("%s still runs", n.driver.Seat)
	}
	return n.Exit()
}

func (n *node) inspect() store.Data {
	n.t.Helper()
	data, err := n.driver.Inspect(n.t.Context())
	if err != nil {
		n.t.Fatalf("%s: Inspect: %v", n.driver.Seat, err)
	}
	return data
}

// conn is a client's connection, apart from the driver's.
func (n *node) conn() *grpc.ClientConn {
	n.t.Helper()
	conn, err := n.driver.dial()
	if err != nil {
		n.t.Fatal(err)
	}
	n.t.Cleanup(func() { _ = conn.Close() })
	return conn
}

// write puts count values of a size, several at a time.
func (n *node) write(count, size int) {
	n.t.Helper()
	kv, value := pb.NewKVClient(n.conn()), []byte(strings.Repeat("v", size))
	ctx, cancel := context.WithTimeout(n.t.Context(), patience)
	defer cancel()
	writers := min(1+count/20, 50)
	var all sync.WaitGroup
	for w := range writers {
		all.Go(func() {
			for i := w; i < count && ctx.Err() == nil; {
				if put(ctx, kv, fmt.Sprint("key-", i), value) == nil {
					i += writers
				}
			}
		})
	}
	all.Wait()
	if ctx.Err() != nil {
		n.t.Fatalf("%s does not take writes", n.driver.Seat)
	}
}

func put(ctx context.Context, kv pb.KVClient, key string, value []byte) error {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	_, err := kv.Put(ctx, &pb.PutRequest{Key: []byte(key), Value: value})
	if err != nil {
		sleep(ctx, pause)
	}
	return err
}

func (c *cluster) setFlags(flags map[string]string) { maps.Copy(c.settings.Flags, flags) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
