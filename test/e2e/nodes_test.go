//go:build lab

package e2e

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/quorate-dev/quorate/api/v1alpha1"
	"github.com/quorate-dev/quorate/test/rig"
)

// evictedAtOnce shortens Kubernetes' own longest time-out, the five minutes for
// which a pod stays on a node that is lost.
var evictedAtOnce = podTemplate(`{"spec": {"tolerations": [
	{"key": "node.kubernetes.io/unreachable", "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 1},
	{"key": "node.kubernetes.io/not-ready", "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 1}]}}`)

// startBesideNodes gives the cluster an operator that runs on no node, and so
// sees the whole of any node's outage. The chart's must be stopped.
func (c *cluster) startBesideNodes(edits ...rig.Edit) {
	c.t.Helper()
	c.t.Cleanup(func() { must(c.t, powerOnAll(context.Background())) })
	c.runLocalOperator()
	c.start(edits...)
}

func (c *cluster) awaitNodeLost(node string) {
	c.t.Helper()
	c.kubectl("wait", "node/"+node, "--for=condition=Ready=Unknown", "--timeout=2m")
}

func TestEveryNodePoweredOff(t *testing.T) {
	stopOperator(t)
	inTurn(t, kinds, func(t *testing.T, c *cluster) {
		const limit = 10 * time.Second
		c.startBesideNodes(replaceAfter(limit), evictedAtOnce)
		kept := c.unchanged(claimKind, statefulSetKind, secretKind)
		for _, node := range env.Nodes() {
			c.must(env.PowerOff(node))
		}
		for _, node := range env.Nodes() {
			c.awaitNodeLost(node)
		}
		c.awaitStatus(rig.IsNot(available))
		c.holds("time alone changes nothing", limit+quiet, kept)

		c.must(powerOnAll(c.ctx))
		c.verifySame()
		c.must(kept(c.ctx))
	})
}

func TestNodeGone(t *testing.T) {
	stopOperator(t)
	inTurn(t, kinds, func(t *testing.T, c *cluster) {
		c.startBesideNodes()
		seat := c.view.Leader
		node := c.pod(seat).Spec.NodeName

		c.step("briefly")
		kept := c.unchanged(claimKind, statefulSetKind)
		c.must(env.PowerOff(node))
		c.awaitNodeLost(node)
		c.awaitStatus(rig.Is(available), rig.Is(degraded), rig.IsNot(ready, seat, node))
		c.holds("nothing is replaced", quiet, all(kept, c.listUnchanged))
		c.must(env.PowerOn(c.ctx, node))
		c.verifySame()
		c.must(kept(c.ctx))

		c.step("for longer than repair.replaceAfter")
		c.update(replaceAfter(2 * time.Second))
		c.must(env.PowerOff(node))
		c.awaitNewSeat(seat, "main-3")

		c.step("back after its replacement")
		c.must(env.PowerOn(c.ctx, node))
		c.verifyReplaced(seat)
		c.kubectl("wait", "--for=delete", "persistentvolumeclaim/"+seat, "--timeout=2m")

		c.step("deleted for good, which needs no time-out")
		c.update(replaceAfter(time.Hour))
		seat = c.aloneOnItsNode()
		c.must(env.DeleteNode(c.ctx, c.pod(seat).Spec.NodeName))
		c.must(c.AwaitRemoved(c.ctx, c.view.Members[seat].ID))
		// Kubernetes takes a minute to remove the pods of a deleted node.
		c.must(client.IgnoreNotFound(c.DeletePod(c.ctx, seat, client.GracePeriodSeconds(0))))
		c.verifyReplaced(seat)
	})
}

// awaitNewSeat waits for a replacement while the old pod, on a lost node, cannot go.
func (c *cluster) awaitNewSeat(lost, replacement string) {
	c.t.Helper()
	c.must(c.AwaitRemoved(c.ctx, c.view.Members[lost].ID))
	c.awaitStatus(rig.Is(ready), rig.IsNot(degraded), rig.MemberIs(replacement, v1alpha1.MemberReady))
	c.awaitWrites(10)
}

func (c *cluster) aloneOnItsNode() string {
	c.t.Helper()
	byNode := map[string][]string{}
	for _, seat := range c.view.Seats() {
		node := c.pod(seat).Spec.NodeName
		byNode[node] = append(byNode[node], seat)
	}
	for _, seats := range byNode {
		if len(seats) == 1 {
			return seats[0]
		}
	}
	c.t.Fatalf("the members share one node: %v", byNode)
	return ""
}

func TestDNSDownWhilePodsRestart(t *testing.T) {
	inTurn(t, kinds, func(t *testing.T, c *cluster) {
		c.start(replaceAfter(time.Second))
		kept := c.unchanged(claimKind, statefulSetKind)
		t.Cleanup(func() { must(t, env.StartDNS(context.Background(), 0)) })
		c.must(env.StopDNS())
		c.restartAllPods()
		for _, seat := range c.view.Seats() {
			c.await("the new agent of "+seat+" runs", func(ctx context.Context) error {
				_, err := c.Process(ctx, seat, rig.AgentProgram)
				return err
			})
		}
		c.awaitStatus(rig.IsNot(available))
		c.holds("nothing is given up", 2*quiet, kept)

		c.must(env.StartDNS(c.ctx, 0))
		c.verifySame()
		c.must(kept(c.ctx))
	})
}

// TestDNSCache shows why a cache cannot hide a member: its name always leads to one address.
func TestDNSCache(t *testing.T) {
	inTurn(t, kinds, func(t *testing.T, c *cluster) {
		t.Cleanup(func() { must(t, env.StartDNS(context.Background(), 0)) })
		must(t, env.StartDNS(t.Context(), 30*time.Second))
		c.start()
		addresses := func() (ips []string) {
			for _, seat := range c.view.Seats() {
				found, err := env.LookupHost(c.ctx, fmt.Sprintf("%s.%s.svc", seat, c.Namespace))
				c.must(err)
				ips = append(ips, found...)
			}
			return ips
		}
		cached := addresses()

		c.roll(c.Kind.Harmless)
		c.verifySame()
		c.must(c.DeleteClaimAndPod(c.ctx, "main-1"))
		c.verifyReplaced("main-1")

		c.must(env.StartDNS(c.ctx, 0))
		if got := addresses(); !slices.Equal(got, cached) {
			t.Errorf("the members' addresses are %v, and a cache still has %v", got, cached)
		}
	})
}
