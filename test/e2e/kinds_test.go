//go:build lab

package e2e

import (
	"context"
	"slices"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/quorate-dev/quorate/test/rig"
)

var (
	oldZooKeeper = rig.ZooKeeper.At("3.8.0")

	kinds    = []rig.Kind{rig.Etcd, rig.ZooKeeper}
	oldKinds = []rig.Kind{rig.Etcd, oldZooKeeper}
)

func (c *cluster) isZooKeeper() bool { return c.Kind.Name == rig.ZooKeeper.Name }

// etcdIfShort leaves ZooKeeper to `make test-full`. It is for scenarios whose steps are
// the same for any store, or that the nemesis also puts it through, and keeps `make test` short enough for two cores.
func etcdIfShort(kinds []rig.Kind) []rig.Kind {
	return slices.DeleteFunc(slices.Clone(kinds), func(k rig.Kind) bool { return testing.Short() && k.Name != rig.Etcd.Name })
}

// inTurn runs a subtest for each kind, with a cluster that is not yet created.
func inTurn(t *testing.T, kinds []rig.Kind, test func(*testing.T, *cluster)) {
	for _, kind := range kinds {
		t.Run(kind.String(), func(t *testing.T) { test(t, newCluster(t, kind)) })
	}
}

// sideBySide is inTurn for subtests that keep to their own namespaces.
func sideBySide(t *testing.T, kinds []rig.Kind, test func(*testing.T, *cluster)) {
	for _, kind := range kinds {
		t.Run(kind.String(), func(t *testing.T) {
			t.Parallel()
			test(t, newCluster(t, kind))
		})
	}
}

// A fleet has a cluster of each kind, so that a test which runs alone makes its
// fault once for all of them.
type fleet []*cluster

// newFleet returns clusters that are not yet created, each in a namespace of its own.
func newFleet(t *testing.T) (f fleet) {
	t.Helper()
	for _, kind := range kinds {
		f = append(f, newCluster(t, kind))
	}
	return f
}

// each takes one cluster after the other. They work at the same time if one call
// sets them all going and the next waits.
func (f fleet) each(do func(*cluster)) {
	for _, c := range f {
		do(c)
	}
}

func (f fleet) start(edits ...rig.Edit) {
	f.each(func(c *cluster) { c.must(c.Create(c.ctx, edits...)) })
	f.each((*cluster).awaitStart)
}

func (f fleet) step(name string) {
	f[0].t.Helper()
	f[0].step(name)
}

// unchanged is a cluster's unchanged, for any of them.
func (f fleet) unchanged(kinds ...schema.GroupVersionKind) func(*cluster) error {
	checks := map[*cluster]func(context.Context) error{}
	f.each(func(c *cluster) { checks[c] = c.unchanged(kinds...) })
	return func(c *cluster) error { return checks[c](c.ctx) }
}

// holds is a cluster's holds, for all of them over the same period.
func (f fleet) holds(what string, period time.Duration, check func(*cluster) error) {
	f[0].t.Helper()
	f[0].holds(what, period, func(ctx context.Context) error {
		for _, c := range f {
			if err := check(c); err != nil {
				return c.Explain(ctx, err)
			}
		}
		return nil
	})
}

// noneIfShort leaves a whole scenario to `make test-full`. It is for those that mostly wait for a clock.
func noneIfShort(kinds []rig.Kind) []rig.Kind {
	return slices.DeleteFunc(slices.Clone(kinds), func(rig.Kind) bool { return testing.Short() })
}
