package etcd

import (
	"context"
	"path/filepath"
	"strings"
	"testing"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/quorate-dev/quorate/internal/member"
	"github.com/quorate-dev/quorate/internal/store/etcd/settings"
	"github.com/quorate-dev/quorate/test/seat"
)

func TestAnOldClusterWhoseMembersDifferIsRefused(t *testing.T) {
	eachVersion(t, func(t *testing.T, c *cluster) {
		nodes := c.found(2)
		old := member.OldCluster{Hosts: []string{nodes[0].driver.Host, nodes[1].driver.Host}, ClientPort: settings.ClientPort}
		check := func() (obstacle string) {
			seat.Insist(t, func(ctx context.Context) error {
				v, _ := nodes[0].driver.Visit(old, nil).(*visit)
				defer v.Close()
				if obstacle = v.checkData(ctx); strings.Contains(obstacle, "cannot be compared") {
					return member.NotNow("%s", obstacle)
				}
				return nil
			})
			return obstacle
		}
		kv := pb.NewKVClient(nodes[0].conn())
		write := func(key, value string) {
			answer(t.Context(), t, kv.Put, &pb.PutRequest{Key: []byte(key), Value: []byte(value)})
		}
		write("key", "precious")
		if got := check(); got != "" {
			t.Fatalf("members that hold the same: %s", got)
		}
		file := filepath.Join(nodes[1].driver.DataDir, "member", "snap", "db")
		must(t, seat.Overwrite(t.Context(), file, "precious", func(filler string) { write("later", filler) }))
		if got := check(); !strings.Contains(got, "hold different data") {
			t.Errorf("got %q, want the difference to be found", got)
		}
	})
}
