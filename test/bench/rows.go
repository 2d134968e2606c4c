package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/quorate-dev/quorate/test/rig"
)

const (
	members = 3
	grown   = 5
	// keys are enough that a newcomer is sent a snapshot, as in any cluster in use.
	keys = 1000

	dnsCache = 30 * time.Second
	// rest outlasts the 5 s for which etcd wants its voters to have been
	// connected before it changes the member list, as in any cluster in use.
	rest = 6 * time.Second
	// idle is how long agents are left alone before their memory is read.
	idle = 30 * time.Second

	// tenthSlower is the ratio of times at which throughput is 10% lower.
	tenthSlower = 1 / 0.9
	// flat is the most by which memory may grow for ten times the data.
	flat = 1.5
)

// A row is one line of the table.
type row struct {
	name string
	// kind is zero for a row that needs no lab.
	kind  rig.Kind
	title string
	// baseline names the row to which this one is compared, if any.
	baseline string
	// target is the largest ratio to the baseline or, with none, the largest
	// figure. A baseline has no target.
	target   float64
	unit     string
	dnsCache time.Duration
	measure  measure
}

func (r row) needsLab() bool { return r.kind.Name != "" }

type measure = func(trial, context.Context) (sample, error)

// A change is timed on a cluster that is established, and whole as in the view.
type change = func(trial, context.Context, rig.View) (sample, error)

var rows = []row{
	{"plain", rig.Etcd, "etcd: plain manifests, create 3", "", 0, "s", 0, trial.createPlain},
	{"create", rig.Etcd, "etcd: create 3", "plain", 1.3, "s", 0, trial.create},
	{"plain-cached", rig.Etcd, "etcd: plain manifests, create 3, DNS cache", "", 0, "s", dnsCache, trial.createPlain},
	{"create-cached", rig.Etcd, "etcd: create 3, DNS cache", "plain-cached", 1.3, "s", dnsCache, trial.create},
	{"grow", rig.Etcd, "etcd: grow 3 to 5", "plain", 1.5, "s", 0, alone(trial.grow)},
	{"claim", rig.Etcd, "etcd: PVC and pod deleted", "plain", 2, "s", 0, alone(trial.deleteClaim)},
	{"disk", rig.Etcd, "etcd: disk emptied in place, store killed", "plain", 0.75, "s", 0, alone(trial.emptyDisk)},
	{"plain-roll", rig.Etcd, "etcd: plain manifests, restart 3 pods in turn", "", 0, "s", 0, byHand(trial.underWrites)},
	{"roll", rig.Etcd, "etcd: rolling restart", "plain-roll", 1.5, "s", 0, rolled(trial.underWrites)},
	{"roll-watched", rig.Etcd, "etcd: rolling restart, watches open", "plain-roll", 1.5, "s", 0, rolled(trial.underWatches)},
	{"memory", rig.Etcd, "etcd: agent, idle, resident", "", 25, "MiB", 0, trial.agentMemory},
	{"recover", rig.Etcd, "etcd: 2 of 3 volumes destroyed, until writable", "plain", 3, "s", 0, trial.loseMajority},
	{"lose-all", rig.Etcd, "etcd: all volumes destroyed under load, until writable", "", 0, "s", 0, trial.loseAll},
	{"writes", rig.Etcd, "etcd: 20,000 writes at 1,000 a second", "", 0, "s", 0, alone(trial.writeWithoutBackup)},
	{"writes-archived", rig.Etcd, "etcd: the same, with backups", "writes", tenthSlower, "s", 0, trial.writeWithBackup},
	{"archiver-small", rig.Etcd, "etcd: archiver's heap, 100 MiB of data", "", 0, "MiB", 0, archiverMemory(100)},
	{"archiver-large", rig.Etcd, "etcd: archiver's heap, 1 GiB of data", "archiver-small", flat, "MiB", 0, archiverMemory(1024)},
	{"no-space", rig.Etcd, "etcd: 64 MiB quota filled by overwrites, until writable", "", 10, "s", 0, trial.overwrite},
	{"defragment", rig.Etcd, "etcd: defragment 3 members of 500 MiB", "", 0, "s", 0, trial.defragment},
	{"plain-100m", rig.Etcd, "etcd: plain manifests, rebuild a member of 100 MiB by hand", "", 0, "s", 0, rebuildLargeByHand(100)},
	{"claim-100m", rig.Etcd, "etcd: PVC and pod deleted, 100 MiB", "plain-100m", 1.3, "s", 0, rebuildLarge(100)},
	{"plain-1g", rig.Etcd, "etcd: plain manifests, rebuild a member of 1 GiB by hand", "", 0, "s", 0, rebuildLargeByHand(1024)},
	{"claim-1g", rig.Etcd, "etcd: PVC and pod deleted, 1 GiB", "plain-1g", 1.3, "s", 0, rebuildLarge(1024)},
	{"takeover", rig.Etcd, "etcd: takeover of plain peers with a password and a stop hook", "", 0, "s", 0, takeOver(rig.LikeBitnami, false)},
	{"takeover-tls", rig.Etcd, "etcd: takeover of peers under the user's CA", "", 0, "s", 0, takeOver(rig.LikeDruid, false)},
	{"copy", rig.Etcd, "etcd: move of 3.4 by copy", "", 0, "s", 0, takeOver(rig.LikeDruidByDefault, true)},
	{"plain-restore", rig.Kind{}, "etcd: etcdutl snapshot restore of the final data", "", 0, "s", 0, trial.restorePlain},
	{"rebuild", rig.Kind{}, "etcd: rebuild 1 GiB and a million changes", "plain-restore", 3, "s", 0, trial.rebuild},

	{"zk-plain", rig.ZooKeeper, "ZooKeeper: plain manifests, create 3", "", 0, "s", 0, trial.createPlain},
	{"zk-create", rig.ZooKeeper, "ZooKeeper: create 3", "zk-plain", 1.5, "s", 0, trial.create},
	{"zk-grow", rig.ZooKeeper, "ZooKeeper: grow 3 to 5", "zk-plain", 2, "s", 0, withSessions(trial.grow)},
	{"zk-claim", rig.ZooKeeper, "ZooKeeper: PVC and pod deleted", "zk-plain", 2, "s", 0, withSessions(trial.deleteClaim)},
	{"zk-plain-roll", rig.ZooKeeper, "ZooKeeper: plain manifests, restart 3 pods in turn", "", 0, "s", 0, byHand(trial.underSessions)},
	{"zk-roll", rig.ZooKeeper, "ZooKeeper: rolling restart", "", 0, "s", 0, rolled(trial.underSessions)},
	{"zk-memory", rig.ZooKeeper, "ZooKeeper: agent, idle, resident", "", 25, "MiB", 0, trial.agentMemory},
	{"zk-recover", rig.ZooKeeper, "ZooKeeper: 2 of 3 volumes destroyed, until writable", "zk-plain", 3, "s", 0, trial.loseMajority},
	{"zk-lose-all", rig.ZooKeeper, "ZooKeeper: all volumes destroyed under load, until writable", "", 0, "s", 0, trial.loseAll},
	{"zk-plain-100m", rig.ZooKeeper, "ZooKeeper: plain manifests, rebuild a member of 100 MiB by hand", "", 0, "s", 0, rebuildLargeByHand(100)},
	{"zk-claim-100m", rig.ZooKeeper, "ZooKeeper: PVC and pod deleted, 100 MiB", "zk-plain-100m", 1.3, "s", 0, rebuildLarge(100)},
	{"zk-plain-1g", rig.ZooKeeper, "ZooKeeper: plain manifests, rebuild a member of 1 GiB by hand", "", 0, "s", 0, rebuildLargeByHand(1024)},
	{"zk-claim-1g", rig.ZooKeeper, "ZooKeeper: PVC and pod deleted, 1 GiB", "zk-plain-1g", 1.3, "s", 0, rebuildLarge(1024)},
	{"zk-takeover", rig.ZooKeeper, "ZooKeeper: takeover of plain peers with a stop hook", "", 0, "s", 0, takeOver(rig.LikePravega, false)},
	{"zk-copy", rig.ZooKeeper, "ZooKeeper: move of a static ensemble by copy", "", 0, "s", 0, takeOver(rig.StaticZooKeeper, true)},
	{"zk-writes", rig.ZooKeeper, "ZooKeeper: 20,000 writes at 1,000 a second", "", 0, "s", 0, alone(trial.writeWithoutBackup)},
	{"zk-writes-archived", rig.ZooKeeper, "ZooKeeper: the same, with backups", "zk-writes", tenthSlower, "s", 0, trial.writeWithBackup},
}

// shared is what trials make on first use, and leave for the next.
type shared struct {
	s3    *rig.S3
	large largeArchive
}

func (s *shared) remove() error {
	if s.s3 != nil {
		s.s3.Close()
	}
	return s.large.remove()
}

// A trial is one measurement, in a namespace of its own.
type trial struct {
	rig     *rig.Rig
	cluster *rig.Cluster
	*shared
}

// try measures a row once, and leaves the lab as quiet as it found it.
func try(ctx context.Context, r *rig.Rig, kept *shared, row row) (s sample, err error) {
	if !row.needsLab() {
		return row.measure(trial{shared: kept}, ctx)
	}
	afterwards := context.WithoutCancel(ctx)
	if row.dnsCache > 0 {
		defer func() { err = errors.Join(err, r.StartDNS(afterwards, 0)) }()
		if err := r.StartDNS(ctx, row.dnsCache); err != nil {
			return s, err
		}
	}
	namespace, err := r.NewNamespace(ctx, "bench")
	if err != nil {
		return s, err
	}
	t := trial{rig: r, cluster: r.Cluster(row.kind, namespace, "main"), shared: kept}
	defer func() { err = errors.Join(err, t.remove(afterwards)) }()
	s, err = row.measure(t, ctx)
	return s, t.cluster.Explain(ctx, err)
}

// remove stops the pods first: a namespace that still has some takes half their
// grace period to go.
func (t trial) remove(ctx context.Context) error {
	if err := client.IgnoreNotFound(t.cluster.Delete(ctx)); err != nil {
		return err
	}
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: t.cluster.Namespace}}
	if err := t.rig.Kube.DeleteAllOf(ctx, &appsv1.StatefulSet{}, client.InNamespace(namespace.Name)); err != nil {
		return err
	}
	err := rig.Poll(ctx, "the pods are gone", func(ctx context.Context) error {
		pods, err := t.cluster.Pods(ctx)
		if len(pods) > 0 {
			return fmt.Errorf("%d are left", len(pods))
		}
		return err
	})
	if err := errors.Join(err, t.rig.DeleteNamespace(ctx, namespace.Name)); err != nil {
		return err
	}
	return t.rig.AwaitGone(ctx, namespace)
}

func (t trial) createPlain(ctx context.Context) (sample, error) {
	objects, err := plainObjects(t.cluster)
	if err != nil {
		return sample{}, err
	}
	if err := t.rig.Kube.Create(ctx, plainSecret(t.cluster)); err != nil {
		return sample{}, err
	}
	return goal{cluster: t.cluster, voters: members}.time(ctx, func() error {
		for _, object := range objects {
			if err := t.rig.Kube.Create(ctx, object); err != nil {
				return err
			}
		}
		return nil
	})
}

func (t trial) create(ctx context.Context) (sample, error) {
	return goal{cluster: t.cluster, voters: members}.time(ctx, func() error { return t.cluster.Create(ctx) })
}

// establish creates a cluster, of three unless edited, writes to it, and leaves it alone for a while.
func (t trial) establish(ctx context.Context, period time.Duration, edits ...rig.Edit) (rig.View, error) {
	if err := t.cluster.Create(ctx, edits...); err != nil {
		return rig.View{}, err
	}
	if _, err := t.cluster.Verify(ctx); err != nil {
		return rig.View{}, err
	}
	if err := t.age(ctx, period); err != nil {
		return rig.View{}, err
	}
	return t.cluster.Verify(ctx)
}

func (t trial) age(ctx context.Context, period time.Duration) error {
	if err := t.cluster.Fill(ctx, keys); err != nil {
		return err
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(period):
		return nil
	}
}

// alone times a change with no client connected.
func alone(timed change) measure {
	return func(t trial, ctx context.Context) (sample, error) {
		view, err := t.establish(ctx, rest)
		if err != nil {
			return sample{}, err
		}
		return timed(t, ctx, view)
	}
}

// withSessions times a change while a client holds a session and an ephemeral
// node on each member, and fails unless all of those survive it.
func withSessions(timed change) measure {
	return alone(func(t trial, ctx context.Context, view rig.View) (sample, error) {
		var sessions []*rig.Session
		for _, seat := range view.Seats() {
			session, err := t.cluster.HoldSession(ctx, seat)
			if err != nil {
				return sample{}, err
			}
			defer session.Close()
			sessions = append(sessions, session)
		}
		s, err := timed(t, ctx, view)
		for _, session := range sessions {
			err = errors.Join(err, session.Survived(ctx))
		}
		return s, err
	})
}

func (t trial) grow(ctx context.Context, view rig.View) (sample, error) {
	return goal{cluster: t.cluster, voters: grown, witness: view.Leader}.time(ctx, func() error {
		return t.cluster.Update(ctx, rig.Replicas(grown))
	})
}

func (t trial) deleteClaim(ctx context.Context, view rig.View) (sample, error) {
	return t.repair(ctx, view, t.cluster.DeleteClaimAndPod)
}

func (t trial) emptyDisk(ctx context.Context, view rig.View) (sample, error) {
	return t.repair(ctx, view, func(ctx context.Context, seat string) error {
		if err := t.cluster.EmptyDisk(ctx, seat); err != nil {
			return err
		}
		return t.cluster.KillStore(ctx, seat)
	})
}

// repair times the replacement of a follower that a fault has cost its data.
func (t trial) repair(ctx context.Context, view rig.View, fault func(ctx context.Context, seat string) error) (sample, error) {
	victim := victimIn(view)
	g := goal{cluster: t.cluster, voters: members, witness: view.Leader, without: view.Members[victim].ID}
	return g.time(ctx, func() error { return fault(ctx, victim) })
}

func victimIn(view rig.View) string {
	return slices.DeleteFunc(view.Seats(), func(seat string) bool { return seat == view.Leader })[0]
}

// agentMemory is that of the largest of the three agents.
func (t trial) agentMemory(ctx context.Context) (sample, error) {
	view, err := t.establish(ctx, idle)
	if err != nil {
		return sample{}, err
	}
	var s sample
	for _, seat := range view.Seats() {
		agent, err := t.cluster.Process(ctx, seat, rig.AgentProgram)
		if err != nil {
			return s, err
		}
		bytes, err := agent.RSS()
		if err != nil {
			return s, err
		}
		s.figure = max(s.figure, float64(bytes)/(1<<20))
	}
	return s, nil
}
