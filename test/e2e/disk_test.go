//go:build lab

package e2e

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/quorate-dev/quorate/api/v1alpha1"
	"github.com/quorate-dev/quorate/internal/agent/disk"
	"github.com/quorate-dev/quorate/test/lab/provisioner"
	"github.com/quorate-dev/quorate/test/rig"
)

// quiet is how long a test watches to show that nothing happens. The operator
// acts on what it sees within a second.
const quiet = 4 * time.Second

func TestClaimAndPodDeleted(t *testing.T) {
	t.Parallel()
	sideBySide(t, etcdIfShort(kinds), func(t *testing.T, c *cluster) {
		c.start()
		rebuild := func(seat string) {
			c.undisturbedBy(func() { c.must(c.DeleteClaimAndPod(c.ctx, seat)) }, seat)
		}

		c.step("the leader")
		c.lead("main-2")
		rebuild("main-2")

		c.step("a follower")
		rebuild(c.followers()[1])

		c.step("seat 0")
		rebuild("main-0")
	})
}

func TestDiskEmptiedInPlace(t *testing.T) {
	t.Parallel()
	sideBySide(t, kinds, func(t *testing.T, c *cluster) {
		c.start()

		c.step("while the store runs")
		seat := c.view.Leader
		c.must(c.EmptyDisk(c.ctx, seat))
		c.verifyReplaced(seat)

		c.step("while the store is down")
		seat = c.followers()[0]
		release := c.takeDown(seat)
		c.must(c.EmptyDisk(c.ctx, seat))
		release(syscall.SIGCONT)
		c.verifyReplaced(seat)

		c.step("and left to itself, the empty disk never starts a store")
		c.update(pause(true))
		c.awaitStatus(rig.Is(paused))
		seat = c.followers()[1]
		release = c.takeDown(seat)
		c.must(c.EmptyDisk(c.ctx, seat))
		release(syscall.SIGKILL)
		c.awaitStatus(rig.MemberIs(seat, v1alpha1.MemberDataLost), rig.Is(degraded))
		c.holds("it does not vote", quiet, c.runsNoStore(seat))
		c.update(pause(false))
		c.verifyReplaced(seat)
	})
}

func TestForeignDiskIsKept(t *testing.T) {
	t.Parallel()
	sideBySide(t, etcdIfShort(kinds), func(t *testing.T, c *cluster) {
		other := watchCluster(t, c.Kind, c.Namespace, "other")
		c.must(other.Create(c.ctx, rig.Replicas(1)))
		c.start()
		c.must(other.AwaitReady(c.ctx))
		othersVolume := other.copyVolume("other-0")
		c.must(other.Delete(c.ctx))

		plant := func(seat, source, part string) {
			volume := c.volume(seat)
			release := c.takeDown(seat)
			c.must(replaceContents(c.ctx, filepath.Join(volume, part), filepath.Join(source, part)))
			want, err := fingerprint(volume)
			c.must(err)
			release(syscall.SIGKILL)
			c.verifyReplaced(seat)
			c.awaitStatus(rig.MemberIs(seat, v1alpha1.MemberForeign))
			// A store that had so much as started on the volume would have written to it.
			if got, err := fingerprint(c.volume(seat)); err != nil || got != want {
				t.Errorf("the volume of %s was changed: %v", seat, err)
			}
		}

		c.step("another member's volume")
		plant("main-1", c.copyVolume("main-0"), ".")
		c.wantSeats("main-0", "main-2", "main-3")

		c.step("another cluster's volume")
		plant("main-2", othersVolume, ".")
		c.wantSeats("main-0", "main-3", "main-4")

		c.step("another cluster's data directory, on the seat's own volume")
		plant("main-0", othersVolume, "data")
		c.wantSeats("main-3", "main-4", "main-5")

		c.step("another cluster's store folder, whole, in the seat's own data directory")
		plant("main-3", othersVolume, c.Kind.Folder)
		c.wantSeats("main-4", "main-5", "main-6")
	})
}

func TestOneWipedWhileAnotherIsDown(t *testing.T) {
	t.Parallel()
	sideBySide(t, oldKinds, func(t *testing.T, c *cluster) {
		c.start(replaceAfter(time.Second))
		down, wiped := c.followers()[0], c.followers()[1]
		claims := c.unchanged(claimKind)
		release := c.takeDown(down)
		// After the wipe, these are on one disk only.
		c.awaitWrites(20)
		c.must(c.EmptyDisk(c.ctx, wiped))

		c.awaitStatus(rig.IsNot(available), rig.MemberIs(wiped, v1alpha1.MemberDataLost))
		c.holds("the cluster waits", quiet, all(claims, c.runsNoStore(wiped), c.status(rig.IsNot(available))))
		release(syscall.SIGCONT)
		c.verifyReplaced(wiped)
	})
}

// With ZooKeeper's defaults, the stale and the empty member elect a leader, and
// the good one then throws away what only it has.
func TestOneStaleOneWipedAndTheGoodOneDown(t *testing.T) {
	t.Parallel()
	sideBySide(t, kinds, func(t *testing.T, c *cluster) {
		c.start(replaceAfter(time.Second))
		good, stale, wiped := c.view.Leader, c.followers()[0], c.followers()[1]
		claims := c.unchanged(claimKind)
		releaseStale := c.takeDown(stale)
		c.awaitWrites(40)
		releaseWiped, releaseGood := c.takeDown(wiped), c.takeDown(good)
		c.must(c.EmptyDisk(c.ctx, wiped))
		releaseWiped(syscall.SIGKILL)
		releaseStale(syscall.SIGKILL)

		c.awaitStatus(rig.IsNot(available), rig.MemberIs(wiped, v1alpha1.MemberDataLost))
		c.await("the stale member runs, outside the client Service", all(c.runsStore(stale), c.notServed(stale), c.notServed(wiped)))
		c.holds("nothing is served", 2*quiet, all(c.answersNoRead(stale), c.notServed(stale), c.runsNoStore(wiped), claims, c.status(rig.IsNot(available))))
		releaseGood(syscall.SIGKILL)
		c.verifyReplaced(wiped)
	})
}

func TestLostAndFoundCountsAsEmpty(t *testing.T) {
	t.Parallel()
	sideBySide(t, oldKinds, func(t *testing.T, c *cluster) {
		var volumes []string
		for i, node := range env.Nodes() {
			dir, err := env.ReserveVolume(c.ctx, c.Namespace, c.Seat(i), node)
			c.must(err)
			c.must(os.Mkdir(filepath.Join(dir, "lost+found"), 0o700))
			volumes = append(volumes, dir)
		}

		c.step("a founder")
		c.start(rig.Replicas(1))

		c.step("members that join")
		c.update(rig.Replicas(3))
		c.verifySame()
		c.wantSeats("main-0", "main-1", "main-2")
		for i, want := range volumes {
			if got := c.volume(c.Seat(i)); got != want {
				t.Errorf("%s has the volume %s, want %s", c.Seat(i), got, want)
			}
		}
	})
}

func TestUnreadableOrFullVolume(t *testing.T) {
	t.Parallel()
	sideBySide(t, kinds, func(t *testing.T, c *cluster) {
		c.start(replaceAfter(time.Second), func(s rig.Spec) {
			s.Storage = v1alpha1.Storage{StorageClassName: new(provisioner.LimitedClass), Size: new(resource.MustParse("256Mi"))}
		})
		untouched := all(c.unchanged(claimKind), c.listUnchanged)

		c.step("unreadable")
		seat := c.followers()[0]
		data := filepath.Join(c.volume(seat), "data")
		release := c.takeDown(seat)
		c.must(os.Chmod(data, 0))
		release(syscall.SIGCONT)
		c.awaitStatus(rig.Is(stalled, "VolumeUnreadable", seat, "permission denied"), rig.MemberIs(seat, v1alpha1.MemberDown))
		c.holds("no data is given up", quiet, untouched)
		c.must(os.Chmod(data, 0o700))
		c.verifySame()

		c.step("filling, with data that was set aside")
		seat = c.followers()[1]
		ballast := filepath.Join(c.volume(seat), "ballast")
		aside := c.plantAside(seat)
		c.holds("it is kept while there is room", quiet, exists(aside, true))
		c.leaveFree(ballast, 30<<20)
		c.await("it has made way", exists(aside, false))
		c.awaitStatus(rig.Is(v1alpha1.ConditionSpaceLow, "VolumeFilling", seat, "raise spec.storage.size"), rig.Is(ready))

		c.step("full")
		if err := os.WriteFile(ballast, make([]byte, 256<<20), 0o644); !errors.Is(err, syscall.ENOSPC) {
			t.Fatalf("filling the volume gave %v, want no space", err)
		}
		c.await("the data has had to grow", func(ctx context.Context) error {
			return c.Ask(ctx, c.view.Leader, func(ctx context.Context, conn rig.Conn) error {
				return conn.Put(ctx, "large", "value", strings.Repeat("x", 1e6))
			})
		})
		c.awaitStatus(rig.Is(stalled, "VolumeFull", seat, "raise spec.storage.size"), rig.MemberIs(seat, v1alpha1.MemberDown))
		c.holds("no data is given up", quiet, untouched)
		c.must(os.Remove(ballast))
		c.verifySame()
		c.awaitStatus(rig.IsNot(v1alpha1.ConditionSpaceLow))
	})
}

// plantAside leaves on a volume what an earlier repair would have.
func (c *cluster) plantAside(seat string) (dir string) {
	c.t.Helper()
	root := filepath.Join(c.volume(seat), disk.SetAsideDir)
	dir = filepath.Join(root, time.Now().UTC().Format(string(disk.Spare)))
	c.must(os.MkdirAll(dir, 0o777))
	c.must(errors.Join(os.Chmod(root, 0o777), os.Chmod(dir, 0o777), os.WriteFile(filepath.Join(dir, "db"), make([]byte, 1<<20), 0o644)))
	return dir
}

// leaveFree writes a file that takes all the room on its volume but so many bytes.
func (c *cluster) leaveFree(path string, bytes int64) {
	c.t.Helper()
	room, _ := disk.Volume(filepath.Dir(path)).Room(0)
	c.must(os.WriteFile(path, make([]byte, room.Free-bytes), 0o644))
}

func exists(path string, want bool) func(context.Context) error {
	return func(context.Context) error {
		if _, err := os.Stat(path); (err == nil) != want {
			return fmt.Errorf("%s exists: got %t, want %t", path, err == nil, want)
		}
		return nil
	}
}

func TestEveryVolumeDestroyed(t *testing.T) {
	t.Parallel()
	sideBySide(t, etcdIfShort(kinds), func(t *testing.T, c *cluster) {
		c.start(rig.RecoverUnasked)
		c.enter("lost")
		incarnation := c.incarnation()
		refuses := func() {
			lost := c.status(rig.IsNot(available), rig.Is(stalled, "QuorumLost", "will not start empty", "restore.empty"), isIncarnation(incarnation))
			c.await("status says that the data is lost", lost)
			c.holds("it does not start empty", quiet, all(lost, c.runsNoStore("main-0"), c.runsNoStore("main-1"), c.runsNoStore("main-2")))
		}

		c.step("emptied in place")
		var releases []func(syscall.Signal)
		for _, seat := range c.view.Seats() {
			releases = append(releases, c.takeDown(seat))
		}
		for i, seat := range c.view.Seats() {
			c.must(c.EmptyDisk(c.ctx, seat))
			releases[i](syscall.SIGKILL)
		}
		c.eraseStatus()
		refuses()

		c.step("deleted, with their pods and the record")
		for _, seat := range c.view.Seats() {
			c.must(c.DeleteClaimAndPod(c.ctx, seat))
		}
		c.kubectl("wait", "--for=delete", "persistentvolumeclaims", "main-0", "main-1", "main-2", "--timeout=2m")
		c.kubectl("delete", "configmap", "main-state")
		c.eraseStatus()
		refuses()

		c.step("the way out that status names")
		c.dropWriters()
		c.carryOut("start-over", action{Restore: &v1alpha1.Restore{Replaces: v1alpha1.IncarnationName(incarnation), Empty: true}})
		c.verifySuccessor(incarnation)
		c.must(c.holdsNothingIn(ledger)(c.ctx))
	})
}
