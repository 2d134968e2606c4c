package main

import (
	"context"
	"crypto/rand"
	"errors"
	"time"

	"github.com/quorate-dev/quorate/test/rig"
)

// retryDeadline is after how long a client of etcd gives up one attempt for the next.
const retryDeadline = 250 * time.Millisecond

// takeOver times it from the creation of the resource until Ready, while the old cluster's clients write.
func takeOver(old rig.Old, copied bool) measure {
	return func(t trial, ctx context.Context) (sample, error) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		if old.Kind.Name == rig.Etcd.Name {
			if err := errors.Join(t.rig.LoadEtcd(ctx, old.Kind.Version), t.rig.LoadDebianEtcd(ctx)); err != nil {
				return sample{}, err
			}
		}
		app, err := t.cluster.RunOld(ctx, old)
		if err != nil {
			return sample{}, err
		}
		tenant, err := app.MoveIn(ctx)
		if err != nil {
			return sample{}, err
		}
		defer tenant.Close()
		var writes []write
		for range clients {
			w, err := retryingClient(ctx, app)
			if err != nil {
				return sample{}, err
			}
			writes = append(writes, w)
		}
		s, worst, _, err := whileWriting(ctx, writes, func(ctx context.Context) (sample, error) {
			began := time.Now()
			err := t.cluster.Create(ctx, old.TakeOver, func(s rig.Spec) { s.Version, s.Bootstrap.FromCluster.AllowDowntime = old.Kind.Version, copied })
			if err == nil {
				err = t.cluster.AwaitReady(ctx)
			}
			return sample{figure: time.Since(began).Seconds()}, err
		})
		gap := longestGap
		gap.waived = copied
		s.readings = []reading{{gap, worst.gap.Seconds()}}
		return s, errors.Join(err, tenant.Kept(ctx, copied))
	}
}

// retryingClient lasts until ctx ends.
func retryingClient(ctx context.Context, app *rig.Cluster) (write, error) {
	if app.Kind.Name == rig.ZooKeeper.Name {
		session, err := app.HoldEagerSession(ctx)
		if err != nil {
			return nil, err
		}
		context.AfterFunc(ctx, session.Close)
		return session.Write, nil
	}
	conn, err := app.ConnectEagerly(ctx)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	key := rand.Text()
	return func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, retryDeadline)
		defer cancel()
		return conn.Put(ctx, "client", key, rand.Text())
	}, nil
}
