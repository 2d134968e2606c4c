//go:build lab

package e2e

import (
	"context"
	"crypto/rand"
	"path/filepath"
	"testing"

	"github.com/quorate-dev/quorate/test/rig"
	"github.com/quorate-dev/quorate/test/seat"
)

// falsify stores a value, and changes a byte of it in one member's file.
func (c *cluster) falsify(member string) (value string) {
	c.t.Helper()
	value = "precious " + rand.Text()
	c.ask(member, func(ctx context.Context, conn rig.Conn) error { return conn.Put(ctx, "marks", "one", value) })
	volume, err := c.Volume(c.ctx, member)
	c.must(err)
	ctx, cancel := context.WithTimeout(c.ctx, rig.Patience)
	defer cancel()
	c.must(seat.Overwrite(ctx, filepath.Join(volume, c.Kind.Folder, c.Kind.Databases), value, func(filler string) {
		c.ask(member, func(ctx context.Context, conn rig.Conn) error { return conn.Put(ctx, "marks", "later", filler) })
	}))
	return value
}

// wantTrue checks a member for the value that falsify has stored.
func (c *cluster) wantTrue(member, value string) {
	c.t.Helper()
	c.ask(member, func(ctx context.Context, conn rig.Conn) error {
		marks, err := conn.List(ctx, "marks")
		if err == nil && marks["one"] != value {
			c.t.Errorf("%s has %q, want %q", member, marks["one"], value)
		}
		return err
	})
}

func TestADisputeIsSettledOnlyByNamingTheWrongData(t *testing.T) {
	t.Parallel()
	c := newCluster(t, rig.Etcd)
	c.start(rig.Replicas(2))

	c.step("a byte changed in the leader's file, with no third member to ask")
	wrong, right := c.view.Leader, c.followers()[0]
	value := c.falsify(wrong)
	c.awaitStatus(rig.Is(stalled, "Diverged", "wrongData"))
	c.wantFailure("unaware", replaceOf(right), "in dispute", "wrongData")

	c.quorate("replace", c.Name, wrong, "--wrong-data").says("Succeeded")
	c.verifyReplaced(wrong)
	for _, member := range c.view.Seats() {
		c.wantTrue(member, value)
	}
}
