package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"slices"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	eventsv1 "k8s.io/api/events/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/quorate-dev/quorate/test/rig"
)

const (
	keyPrefix = "/demo/"
	keyCount  = 1000
	// batch is within etcd's limit on the size of a transaction.
	batch = 100
)

// keys are what was written. The values are new in each run.
type keys map[string]string

func (d *demo) write(ctx context.Context) error {
	d.keys = keys{}
	for n := range keyCount {
		d.keys[fmt.Sprintf("%s%04d", keyPrefix, n)] = rand.Text()
	}
	// The Service's rules can reach a node a moment after its pods are ready.
	if err := d.cluster.Await(ctx, "the keys are written", d.put); err != nil {
		return err
	}
	say("%d keys under %s, with the certificate in the Secret %s-client", len(d.keys), keyPrefix, d.cluster.Name)
	return nil
}

func (d *demo) put(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	conn, err := d.cluster.Connect(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	for names := range slices.Chunk(slices.Sorted(maps.Keys(d.keys)), batch) {
		var puts []clientv3.Op
		for _, name := range names {
			puts = append(puts, clientv3.OpPut(name, d.keys[name]))
		}
		if _, err := rig.EtcdClient(conn).Txn(ctx).Then(puts...).Commit(); err != nil {
			return err
		}
	}
	return nil
}

func (d *demo) destroy(ctx context.Context) error {
	before, err := d.cluster.Verify(ctx)
	if err != nil {
		return err
	}
	d.victim = before.Leader
	start := time.Now()
	if err := d.cluster.EmptyDisk(ctx, d.victim); err != nil {
		return err
	}
	if err := d.cluster.KillStore(ctx, d.victim); err != nil {
		return err
	}
	say("deleted every file of %s (member %s) and killed its etcd", d.victim, before.Members[d.victim].ID)
	if err := d.cluster.AwaitRemoved(ctx, before.Members[d.victim].ID); err != nil {
		return err
	}
	after, err := d.cluster.Verify(ctx)
	if err != nil {
		return err
	}
	took := since(start)
	if err := d.sayEvents(ctx, start); err != nil {
		return err
	}
	say("after %s, %s votes again as member %s", took, d.victim, after.Members[d.victim].ID)
	return nil
}

// sayEvents prints what the operator has reported about the cluster since start.
func (d *demo) sayEvents(ctx context.Context, start time.Time) error {
	var list eventsv1.EventList
	err := d.rig.Kube.List(ctx, &list, client.InNamespace(d.cluster.Namespace),
		client.MatchingFields{"regarding.kind": "EtcdCluster", "regarding.name": d.cluster.Name})
	slices.SortFunc(list.Items, func(a, b eventsv1.Event) int { return a.EventTime.Compare(b.EventTime.Time) })
	for _, event := range list.Items {
		if after := event.EventTime.Sub(start); after > 0 {
			say("  %4.1f s  %s", after.Seconds(), event.Note)
		}
	}
	return err
}

func (d *demo) check(ctx context.Context) error {
	err := d.cluster.Ask(ctx, d.victim, func(ctx context.Context, conn rig.Conn) error {
		// A serializable read is answered from this member's own disk.
		stored, err := rig.EtcdClient(conn).Get(ctx, keyPrefix, clientv3.WithPrefix(), clientv3.WithSerializable())
		if err != nil {
			return err
		}
		held := keys{}
		for _, kv := range stored.Kvs {
			held[string(kv.Key)] = string(kv.Value)
		}
		for name, want := range d.keys {
			if held[name] != want {
				return fmt.Errorf("%s is %q, want %q", name, held[name], want)
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	say("all %d keys are in place on %s's own disk", len(d.keys), d.victim)
	return d.show(ctx)
}
