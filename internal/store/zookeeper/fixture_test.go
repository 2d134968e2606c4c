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

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eachVersion(t *testing.T, test func(t *testing.T, c *cluster)) {
	t.Parallel()
	for _, version := range seat.Versions(t, zkbin.Versions) {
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

type node struct {
	*seat.Node
	t      *testing.T
	driver *driver
}

func (c *cluster) node(n int) *node {
	c.t.Helper()
	o := c.Seat(n)
	var err error
	o.Settings, err = json.Marshal(c.settings)
	must(c.t, err)
	return c.nodeOf(c.t, o)
}

func (c *cluster) nodeOf(t *testing.T, o store.Options) *node {
	t.Helper()
	made := &node{Node: seat.NewNode(t, o, New), t: t}
	made.driver = made.Driver.(*driver)
	made.driver.path = c.path
	return made
}

func (c *cluster) found(n int) []*node { return seat.Found(c.Cluster, n, c.node) }

// copyOf returns a seat with the same address as a stopped node, and a copy of its data.
func (c *cluster) copyOf(t *testing.T, original *node) *node {
	t.Helper()
	o := original.driver.Options
	o.DataDir = filepath.Join(t.TempDir(), member.DataDir)
	must(t, os.CopyFS(o.DataDir, os.DirFS(original.driver.DataDir)))
	return c.nodeOf(t, o)
}

// awaitDurable waits until all that has been committed so far is safe on the node's disk.
func (n *node) awaitDurable() member.Position {
	n.t.Helper()
	want := n.AwaitQuorum().Position
	return n.Await("its log to be safe", func(s member.Status) bool { return s.Durable >= want }).Durable
}

// files returns the paths in the data directory that match, in order.
func (n *node) files(pattern string) []string {
	n.t.Helper()
	paths, err := filepath.Glob(filepath.Join(n.driver.DataDir, pattern))
	must(n.t, err)
	return paths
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

// switchTo sets the mode of client TLS for the next start.
func (n *node) switchTo(mode member.ClientTLS) {
	d := n.driver
	d.ClientTLS = mode
	d.door = d.doorAt(d.address, d.pins.AdminTLS(d.TLSDir))
}

// write makes sure of count nodes, named for a prefix.
func (n *node) write(prefix string, count int) {
	n.t.Helper()
	conn := n.client()
	defer conn.Close()
	for i := range count {
		seat.Eventually(n.t, func() error {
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
	seat.Eventually(n.t, func() (err error) {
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
