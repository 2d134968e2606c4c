package zookeeper

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/quorate-dev/quorate/internal/member"
	"github.com/quorate-dev/quorate/internal/store"
	"github.com/quorate-dev/quorate/internal/store/zookeeper/settings"
	"github.com/quorate-dev/quorate/test/lab/zkbin"
	"github.com/quorate-dev/quorate/test/seat"
)

// patience only keeps a failing test from hanging.
const patience = 2 * time.Minute

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t *testing.T, check func() error) {
	t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(50 * time.Millisecond) {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatal(err)
		}
	}
}

func eachVersion(t *testing.T, test func(t *testing.T, c *cluster)) {
	t.Parallel()
	for _, version := range zkbin.Versions {
		t.Run(version, func(t *testing.T) { test(t, newCluster(t, version)) })
	}
}

// cluster makes seats that run one version of real ZooKeeper.
type cluster struct {
	*seat.Cluster
	t        *testing.T
	path     string
	settings settings.Settings
}

func newCluster(t *testing.T, version string) *cluster {
	t.Helper()
	t.Parallel()
	path, err := zkbin.Path(t.Context(), version)
	must(t, err)
	c := &cluster{Cluster: seat.NewCluster(t), t: t, path: path}
	c.Config.Store, c.Config.Version = settings.Name, version
	// Small logs are quick to copy, and short lives gain nothing from the second compiler.
	c.settings = settings.Settings{Config: map[string]string{"preAllocSize": "64"}, JVMOptions: []string{"-XX:TieredStopAtLevel=1"}}
	return c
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
	o.Settings, err = json.Marshal(c.settings)
	must(c.t, err)
	log, err := os.Create(filepath.Join(c.t.TempDir(), "log"))
	must(c.t, err)
	o.Log = log
	s, err := New(o)
	must(c.t, err)
	made := &node{t: c.t, driver: s.(*driver)}
	made.driver.path = c.path
	c.t.Cleanup(func() {
		if made.Process != nil {
			made.Kill()
		}
		_ = log.Close()
		if text, _ := os.ReadFile(log.Name()); c.t.Failed() {
			c.t.Logf("the log of %s ends:\n%s", o.Seat, text[max(0, len(text)-5000):])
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
		if !errors.Is(err, member.ErrNotNow) {
			must(t, err)
		}
		return err
	})
}

func (n *node) start(start store.Start) {
	n.t.Helper()
	p, err := n.driver.Start(n.t.Context(), start)
	must(n.t, err)
	n.Process = p
}

func (n *node) resume() { n.t.Helper(); n.start(store.Start{Mode: store.Resume}) }

func (n *node) ended() bool {
	select {
	case <-n.Done():
		return true
	default:
		return false
	}
}

func (n *node) await(what string, ok func(member.Status) bool) (s member.Status) {
	n.t.Helper()
	eventually(n.t, func() (err error) {
		if n.ended() && n.Exit().Planned {
			n.resume()
		} else if n.ended() {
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

// awaitDurable waits until all that has been committed so far is safe on the node's disk.
func (n *node) awaitDurable() member.Position {
	n.t.Helper()
	want := n.awaitQuorum().Position
	return n.await("its log to be safe", func(s member.Status) bool { return s.Durable >= want }).Durable
}

// awaitExit polls, as the agent does.
func (n *node) awaitExit() store.Exit {
	n.t.Helper()
	eventually(n.t, func() error {
		if _, _ = n.Status(n.t.Context()); !n.ended() {
			return fmt.Errorf("%s still runs", n.driver.Seat)
		}
		return nil
	})
	return n.Exit()
}

func (n *node) inspect() store.Data {
	n.t.Helper()
	data, err := n.driver.Inspect(n.t.Context())
	must(n.t, err)
	return data
}

// files returns the paths in the data directory that match, in order.
func (n *node) files(pattern string) []string {
	n.t.Helper()
	paths, err := filepath.Glob(filepath.Join(n.driver.DataDir, pattern))
	must(n.t, err)
	return paths
}

// copyOf returns a seat with the same address as a stopped node, and a copy of its data.
func (c *cluster) copyOf(t *testing.T, original *node) *node {
	t.Helper()
	d := *original.driver
	d.DataDir = filepath.Join(t.TempDir(), member.DataDir)
	must(t, os.CopyFS(d.DataDir, os.DirFS(original.driver.DataDir)))
	s, err := New(d.Options)
	must(t, err)
	made := &node{t: t, driver: s.(*driver)}
	made.driver.path = c.path
	t.Cleanup(func() {
		if made.Process != nil {
			made.Kill()
		}
	})
	return made
}

// client is an ordinary one, which lasts as long as the test.
func (n *node) client() *zk.Conn {
	n.t.Helper()
	dial := func(string, string, time.Duration) (net.Conn, error) { return n.driver.dial(context.Background()) }
	conn, _, err := zk.Connect([]string{n.driver.Local(settings.ClientPort)}, 40*time.Second, zk.WithDialer(dial), zk.WithLogger(&oneConnection{}))
	must(n.t, err)
	n.t.Cleanup(conn.Close)
	return conn
}

// write makes sure of count nodes, named for a prefix.
func (n *node) write(prefix string, count int) {
	n.t.Helper()
	conn := n.client()
	defer conn.Close()
	for i := range count {
		eventually(n.t, func() error {
			_, err := conn.Create(fmt.Sprint("/", prefix, i), []byte(strings.Repeat("v", 100)), 0, zk.WorldACL(zk.PermAll))
			if errors.Is(err, zk.ErrNodeExists) {
				return nil
			}
			return err
		})
	}
}

func (n *node) children(path string) (names []string) {
	n.t.Helper()
	conn := n.client()
	defer conn.Close()
	eventually(n.t, func() (err error) {
		if _, err = conn.Sync(path); err == nil {
			names, _, err = conn.Children(path)
		}
		return err
	})
	return names
}

func (n *node) wantNodes(want int) {
	n.t.Helper()
	if got := len(n.children("/")) - 1; got != want {
		n.t.Errorf("%s has %d nodes, want %d", n.driver.Seat, got, want)
	}
}
