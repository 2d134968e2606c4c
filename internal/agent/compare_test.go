package agent_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"flag"
	"fmt"
	"hash/adler32"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"
	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"google.golang.org/grpc"

	"github.com/quorate-dev/quorate/internal/member"
	"github.com/quorate-dev/quorate/test/seat"
)

var churnFor = flag.Duration("churn", 10*time.Second, "how long to look for a false alarm")

// flipByte changes the value that write has stored, under the running store.
func (p *pod) flipByte() {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.t.Context(), patience)
	defer cancel()
	must(p.t, seat.Overwrite(ctx, filepath.Join(p.DataDir, "member", "snap", "db"), "precious", func(filler string) {
		p.asClient("another write", func(ctx context.Context, kv pb.KVClient) error {
			_, err := kv.Put(ctx, &pb.PutRequest{Key: []byte("later"), Value: []byte(filler)})
			return err
		})
	}))
}

func diverged(r *member.Report) bool {
	return r.Disk.State == member.Damaged && strings.Contains(r.Disk.Detail, "differs from") && r.Store == nil
}

func (p *pod) trySnapshot() error {
	archiver := member.NewClient(p.c.identity(p.c.AgentCA, member.ArchiverName))
	defer archiver.Close()
	return archiver.Source(p.Host, p.Incarnation).Snapshot(p.t.Context(), io.Discard)
}

func TestAChangedByteIsFoundAndRepaired(t *testing.T) {
	c := founded(t, 3)
	leader, follower := c.roles()
	leader.write(1)

	follower.flipByte()
	follower.await("its data to be given up", diverged)
	c.stop(follower)
	follower.start()
	if got := follower.await("a verdict", func(r *member.Report) bool { return r.Disk.State != member.Unread }); !diverged(got) {
		t.Fatalf("a new agent found %+v, want the verdict to have lasted", got.Disk)
	}
	c.repair(follower, leader)
	follower.await("its copy to be upheld", func(r *member.Report) bool { return !r.Disk.Copy })

	leader, follower = c.roles()
	leader.flipByte()
	if err := leader.trySnapshot(); !errors.Is(err, member.ErrNotNow) {
		t.Errorf("a snapshot of the changed data gave %v, want ErrNotNow", err)
	}
	leader.await("its data to be given up", diverged)
	c.repair(leader, follower)
	leader.asClient("reading", func(ctx context.Context, kv pb.KVClient) error {
		got, err := kv.Range(ctx, &pb.RangeRequest{Key: []byte("key0")})
		if err == nil && string(got.GetKvs()[0].GetValue()) != "precious" {
			t.Errorf("the rebuilt member has %v", got.GetKvs())
		}
		return err
	})
}

func TestWithoutAMajorityNoDataIsGivenUp(t *testing.T) {
	c := founded(t, 3)
	a, b, judge := c.pods[0], c.pods[1], c.pods[2]
	a.write(1)
	judge.wantKeys(1)
	c.stop(judge)
	a.flipByte()
	for _, p := range []*pod{a, b} {
		p.await("a dispute, and its store to serve on", func(r *member.Report) bool { return r.Dispute != "" && r.Serving() })
		if err := p.trySnapshot(); !errors.Is(err, member.ErrNotNow) {
			t.Errorf("a snapshot of %s gave %v, want ErrNotNow", p.Seat, err)
		}
	}
	judge.start()
	a.await("its data to be given up", diverged)
	b.await("the dispute to end", func(r *member.Report) bool { return r.Dispute == "" && r.Serving() })
}

func TestACopyOfWrongDataMakesNoMajority(t *testing.T) {
	c := newCluster(t, 3)
	for _, p := range c.pods {
		// The log is sound, so the newcomer must be sent a snapshot.
		p.Settings = []byte(`{"flags": {"snapshot-count": "2", "snapshot-catchup-entries": "1"}}`)
	}
	c.found()
	wrong, newcomer := c.roles()
	right := c.pods[slices.IndexFunc(c.pods, func(p *pod) bool { return p != wrong && p != newcomer })]
	wrong.write(1)
	old, _ := wrong.listing(newcomer)
	wrong.change(member.Remove, old)
	wrong.flipByte()
	newcomer.tell(member.Command{Verb: member.SetAside})
	c.join(newcomer, wrong)

	c.stop(newcomer)
	newcomer.start()
	for _, p := range []*pod{newcomer, right} {
		p.await("a dispute among all three, and its store to serve on", func(r *member.Report) bool {
			return strings.Contains(r.Dispute, newcomer.Host) && r.Serving() && r.Disk.Copy == (p == newcomer)
		})
	}

	c.stop(right)
	for range 3 { // one comparison may have been under way
		if err := newcomer.trySnapshot(); !errors.Is(err, member.ErrNotNow) {
			t.Errorf("with the other party down, a snapshot gave %v, want ErrNotNow", err)
		}
	}
}

func TestTheAlarmCorruptHasHistoryComparedAndLastsUntilTheWrongMemberIsOut(t *testing.T) {
	c := founded(t, 3)
	leader, follower := c.roles()
	leader.write(1)
	leader.asClient("overwriting", func(ctx context.Context, kv pb.KVClient) error {
		_, err := kv.Put(ctx, &pb.PutRequest{Key: []byte("key0")})
		return err
	})
	follower.flipByte()
	leader.overConn("raising the alarm", func(ctx context.Context, conn *grpc.ClientConn) error {
		_, err := pb.NewMaintenanceClient(conn).Alarm(ctx, &pb.AlarmRequest{Action: pb.AlarmRequest_ACTIVATE, MemberID: 7, Alarm: pb.AlarmType_CORRUPT})
		return err
	})
	follower.await("its data to be given up", diverged)
	before := leader.comparisons(2)
	eventually(t, "comparisons under the alarm", func() error { return leader.hasCompared(2, before+3) })
	if got := leader.await("a quorum", (*member.Report).Serving).Store.Alarm; got != member.Corrupt {
		t.Errorf("got the alarm %q while a voter was not seen to agree, want it raised", got)
	}
	c.repair(follower, leader)
	follower.write(2)
}

// comparisons counts those in which so many members took part.
func (p *pod) comparisons(members int) int {
	return strings.Count(p.log.String(), fmt.Sprintf(" members=%d\n", members))
}

func (p *pod) hasCompared(members, times int) error {
	if got := p.comparisons(members); got < times {
		return fmt.Errorf("%s has compared %d members %d times, want %d", p.Seat, members, got, times)
	}
	return nil
}

func TestChurnRaisesNoFalseAlarm(t *testing.T) {
	c := founded(t, 3)
	compared := func() (n int) {
		for _, p := range c.pods {
			n += p.comparisons(3)
		}
		return n
	}
	for round, began := 0, time.Now(); time.Since(began) < *churnFor || compared() < 5 && time.Since(began) < patience; round++ {
		p := c.pods[rand.IntN(3)]
		p.overConn("churning", churn)
		if round%20 == 10 {
			c.stop(p)
			p.start()
			c.awaitServing()
		}
	}
	t.Logf("all three members were compared %d times", compared())
	for _, p := range c.pods {
		if strings.Contains(p.log.String(), "data differ") || compared() < 5 {
			t.Errorf("%s has seen a difference, or too few comparisons", p.Seat)
		}
	}
}

// churn writes, deletes, lends and compacts.
func churn(ctx context.Context, conn *grpc.ClientConn) error {
	kv := pb.NewKVClient(conn)
	key := func() []byte { return fmt.Append(nil, "key", rand.IntN(200)) }
	lease, err := pb.NewLeaseClient(conn).LeaseGrant(ctx, &pb.LeaseGrantRequest{TTL: 2})
	for n := 0; n < 20 && err == nil; n++ {
		_, err = kv.Put(ctx, &pb.PutRequest{Key: key(), Value: key(), Lease: lease.GetID() * int64(n%2)})
	}
	if err != nil {
		return err
	}
	from := key()
	deleted, err := kv.DeleteRange(ctx, &pb.DeleteRangeRequest{Key: from, RangeEnd: append(bytes.Clone(from), '5')})
	if err == nil && rand.IntN(4) == 0 {
		_, err = kv.Compact(ctx, &pb.CompactionRequest{Revision: deleted.GetHeader().GetRevision()})
	}
	return err
}

// ZooKeeper's checksums catch a byte that changes by accident, so this one is changed along with its record's.
func TestAZooKeeperWhoseTreeDiffersIsFound(t *testing.T) {
	c := newCluster(t, 3)
	for _, p := range c.pods {
		p.runZooKeeper()
	}
	c.found()
	leader, p := c.roles()
	p.asZooKeeperClient(create("/precious"))
	written := p.await("a quorum", (*member.Report).Serving).Store.Position
	p.await("its log to be safe", func(r *member.Report) bool { return r.Serving() && r.Store.Durable >= written })
	c.stop(p)

	logs, err := filepath.Glob(filepath.Join(p.DataDir, "version-2", "log.*"))
	must(t, err)
	for _, path := range logs {
		text, err := os.ReadFile(path)
		must(t, err)
		for rest := text[16:]; binary.BigEndian.Uint32(rest[8:]) > 0; {
			payload := rest[12:][:binary.BigEndian.Uint32(rest[8:])]
			copy(payload, bytes.Replace(payload, []byte("/precious"), []byte("/Xrecious"), 1))
			binary.BigEndian.PutUint64(rest, uint64(adler32.Checksum(payload)))
			rest = rest[12+len(payload)+1:]
		}
		must(t, os.WriteFile(path, text, 0o600))
	}
	p.start()
	p.await("its data to be given up", diverged)
	c.repair(p, leader)
	p.asZooKeeperClient(func(conn *zk.Conn) error {
		_, _, err := conn.Get("/precious")
		return err
	})
}

// A move would otherwise wait for ever.
func TestACopyIsUpheldThoughZooKeeperKeepsNoDigests(t *testing.T) {
	c := newCluster(t, 3)
	founder := c.pods[0]
	for i, p := range c.pods {
		p.runZooKeeper()
		// The last keeps them, as while the setting is rolled out.
		p.Settings = fmt.Appendf(nil, `{"config": {"preAllocSize": "64", "digest.enabled": "%t"}, "jvmOptions": ["-XX:TieredStopAtLevel=1"]}`, i == 2)
		p.start()
		p.await("an empty disk", diskIs(member.Empty))
	}
	founder.tell(member.Command{Verb: member.Found, Members: c.Members(1)})
	for _, newcomer := range c.pods[1:] {
		c.join(newcomer, founder)
		got := newcomer.await("a verdict on its copy", func(r *member.Report) bool { return diverged(r) || r.Serving() && !r.Disk.Copy })
		if diverged(got) {
			t.Fatalf("%s gave up its data: %s", newcomer.Seat, got.Disk.Detail)
		}
	}
}
