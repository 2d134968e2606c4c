//go:build lab

package e2e

import (
	"testing"

	"github.com/quorate-dev/quorate/test/rig"
)

var (
	oldZooKeeper = rig.ZooKeeper.At("3.8.0")

	kinds    = []rig.Kind{rig.Etcd, rig.ZooKeeper}
	oldKinds = []rig.Kind{rig.Etcd, oldZooKeeper}
)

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
