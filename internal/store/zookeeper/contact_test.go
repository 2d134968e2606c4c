package zookeeper

import (
	"context"
	"testing"

	"github.com/quorate-dev/quorate/internal/store"
	"github.com/quorate-dev/quorate/test/seat"
)

func TestAServerIsMeasuredBeforeItCountsAsServing(t *testing.T) {
	eachVersion(t, func(t *testing.T, c *cluster) {
		n := c.node(0)
		n.Start(store.Start{Mode: store.Found, Members: c.Members(1)})
		ctx, cancel := context.WithTimeout(t.Context(), seat.Patience)
		defer cancel()
		contact := n.Process.(*process).contact
		if contact.await(ctx) == nil {
			t.Fatal("it does not serve")
		}
		if seen, _ := contact.latest(); seen.size <= 0 {
			t.Errorf("it serves with a size of %d", seen.size)
		}
	})
}

// ZooKeeper's provider of metrics for Prometheus has mntr print Java's doubles.
func TestTheSizeIsReadUnderAnyProviderOfMetrics(t *testing.T) {
	for printed, want := range map[string]int64{"44": 44, "44.0": 44, "1.2E7": 12_000_000, "": 0} {
		if got := sizeIn("zk_znode_count\t5\nzk_approximate_data_size\t" + printed + "\n"); got != want {
			t.Errorf("%q: got %d, want %d", printed, got, want)
		}
	}
}
