//go:build lab

package e2e

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/quorate-dev/quorate/api/v1alpha1"
	"github.com/quorate-dev/quorate/test/rig"
)

func TestFifteenClustersLoseANodeForGood(t *testing.T) {
	const clusters, maxRebuilds, node = 15, 2, "n2"
	// Kubernetes would take five minutes to move the operator, were it on that node.
	installWith(t, rig.Values{"maxRebuilds": maxRebuilds, "nodeSelector": rig.Values{"kubernetes.io/hostname": "n1"}})
	t.Cleanup(func() { must(t, powerOnAll(context.Background())) })
	var all fleet
	namespace := newNamespace(t)
	for n := range clusters {
		all = append(all, watchCluster(t, rig.Etcd, namespace, fmt.Sprintf("c%02d", n)))
	}
	began := time.Now()
	all.each(func(c *cluster) { c.must(c.Create(c.ctx, replaceAfter(20*time.Second), small)) })
	all.each(func(c *cluster) { c.must(c.AwaitReady(c.ctx)) })
	t.Logf("all were Ready after %s", time.Since(began).Round(time.Second))
	lost := map[*cluster][]string{}
	all.each(func(c *cluster) {
		c.awaitStart()
		c.settle()
		if lost[c] = slices.DeleteFunc(c.view.Seats(), func(seat string) bool { return c.nodeOf(seat) != node }); len(lost[c]) != 1 {
			t.Fatalf("%s has %v on %s, want one member", c.Name, lost[c], node)
		}
	})

	began = time.Now()
	must(t, env.PowerOff(node))
	all.each(func(c *cluster) { c.must(c.AwaitRemoved(c.ctx, c.view.Members[lost[c][0]].ID)) })
	all.each(func(c *cluster) { c.must(c.AwaitReady(c.ctx)) })
	t.Logf("all had healed after %s", time.Since(began).Round(time.Second))
	// Until then Kubernetes keeps the pods that were on it.
	must(t, env.DeleteNode(t.Context(), node))
	queued := 0
	all.each(func(c *cluster) {
		c.startWriter()
		c.verifyReplaced(lost[c]...)
		c.dropWriters()
		if slices.ContainsFunc(c.history.Statuses(), func(s v1alpha1.ClusterStatus) bool { return rig.Is(stalled, "Queued")(s) == nil }) {
			queued++
		}
	})
	if t.Logf("%d clusters waited for their turn", queued); queued == 0 {
		t.Errorf("want some to, with only %d turns", maxRebuilds)
	}
}

// small lets that many fit on two nodes.
func small(s rig.Spec) {
	s.Resources.Requests = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("10m")}
}
