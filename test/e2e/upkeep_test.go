//go:build lab

package e2e

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	networkingv1 "k8s.io/api/networking/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/quorate-dev/quorate/api/v1alpha1"
	"github.com/quorate-dev/quorate/internal/workload"
	"github.com/quorate-dev/quorate/test/rig"
)

func (c *cluster) etcdctl(args ...string) (string, error) {
	return env.Kubectl(c.ctx, append([]string{"--namespace", c.Namespace, "exec", rig.PodName(c.Seat(0)), "--", "etcdctl"}, args...)...)
}

// readThroughout reads through the Service, as a client that retries once, until the result is asked for.
func (c *cluster) readThroughout() (result func() error) {
	conn, err := c.Connect(c.ctx)
	c.must(err)
	reading, stop := context.WithCancel(c.ctx)
	read := func() error {
		ctx, cancel := context.WithTimeout(c.ctx, 30*time.Second)
		defer cancel()
		return conn.Sync(ctx)
	}
	var reader errgroup.Group
	reader.Go(func() error {
		for ; reading.Err() == nil; time.Sleep(50 * time.Millisecond) {
			if first := read(); first != nil && read() != nil {
				return fmt.Errorf("a read failed twice: %w", first)
			}
		}
		return nil
	})
	return func() error {
		stop()
		return errors.Join(reader.Wait(), conn.Close())
	}
}

// All of it happens under authentication, which upkeep and repair must not notice.
func TestUpkeepOfEtcd(t *testing.T) {
	t.Parallel()
	c := newCluster(t, rig.Etcd)
	c.must(c.PutSecret(c.ctx, "root", map[string]string{"password": "first"}))
	c.must(c.Create(c.ctx, rig.Quota("16Mi", 2), func(s rig.Spec) { s.Etcd.RootPasswordSecret, s.NetworkPolicy.Enabled = "root", true }))
	c.must(c.AwaitReady(c.ctx))
	c.ask(c.Seat(0), func(ctx context.Context, conn rig.Conn) error {
		if err := conn.Sync(ctx); err == nil || !strings.Contains(err.Error(), "permission denied") {
			t.Errorf("the published certificate, which is no user's yet, got %v; want it denied", err)
		}
		return nil
	})
	for _, args := range [][]string{{"add", workload.PublishedName, "--no-password"}, {"grant-role", workload.PublishedName, "root"}} {
		_, err := c.etcdctl(append([]string{"user"}, args...)...)
		c.must(err)
	}
	c.awaitStart()
	c.must(env.Kube.Get(c.ctx, c.Key(c.Name), &networkingv1.NetworkPolicy{}))

	// This comes first, because a large store is compared less often.
	c.step("a byte changed in the leader's file")
	leader := c.view.Leader
	value := c.falsify(leader)
	c.verifyReplaced(leader)
	c.wantTrue(leader, value)

	c.step("a quota filled by overwrites")
	reads := c.readThroughout()
	c.must(c.Overfill(c.ctx, func() string { return "one" }))
	c.verifySame()

	c.step("a quota filled by live data")
	c.await("live data fills it", func(ctx context.Context) error {
		// Whatever was waste is given back first.
		c.must(c.Overfill(ctx, rand.Text))
		return c.CheckStatus(ctx, rig.Is(stalled, "live data", "spec.etcd.quota"), rig.Is(v1alpha1.ConditionSpaceLow), rig.IsNot(available, "NOSPACE"))
	})
	c.must(c.PutSecret(c.ctx, "root", map[string]string{"password": "second"}))
	c.update(rig.Quota("64Mi", 2), func(s rig.Spec) { s.NetworkPolicy.Enabled = false })
	c.verifySame()
	c.must(reads())
	c.awaitStatus(rig.IsNot(v1alpha1.ConditionSpaceLow))
	for password, want := range map[string]bool{"first": false, "second": true} {
		if _, err := c.etcdctl("--user=root:"+password, "user", "list"); (err == nil) != want {
			t.Errorf("the password %s gave %v", password, err)
		}
	}
	if err := env.Kube.Get(c.ctx, c.Key(c.Name), &networkingv1.NetworkPolicy{}); err == nil || client.IgnoreNotFound(err) != nil {
		t.Errorf("asking for the policy that was turned off gave %v, want it gone", err)
	}

	c.carryOut("defragment", action{Defragment: &v1alpha1.Defragment{}})
	c.verifySame()
}
