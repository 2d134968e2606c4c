package rig

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/go-zookeeper/zk"
	clientv3 "go.etcd.io/etcd/client/v3"
)

// A Tenant is one client that holds on to all that a takeover must carry over.
type Tenant interface {
	// Kept fails unless it has lost nothing. copied excuses etcd's cluster ID.
	Kept(ctx context.Context, copied bool) error
	Close()
}

// MoveIn starts a Tenant, which stays until ctx ends.
func (c *Cluster) MoveIn(ctx context.Context) (Tenant, error) {
	if c.Kind.Name == ZooKeeper.Name {
		return c.moveIntoZooKeeper(ctx)
	}
	conn, err := c.Connect(ctx)
	if err != nil {
		return nil, err
	}
	t := &etcdTenant{etcd: EtcdClient(conn)}
	return t, t.begin(ctx)
}

// etcdTenant has a lease, a user, a role, and a watch on all keys.
type etcdTenant struct {
	etcd  *clientv3.Client
	lease clientv3.LeaseID
	put   *clientv3.PutResponse
	// watched is the last revision up to which the watch has missed none.
	watched atomic.Int64
}

func (t *etcdTenant) begin(ctx context.Context) error {
	const seconds = 60
	lease, err := t.etcd.Grant(ctx, seconds)
	if err != nil {
		return err
	}
	t.lease = lease.ID
	_, noRole := t.etcd.RoleAdd(ctx, "tenant")
	_, noUser := t.etcd.UserAddWithOptions(ctx, "tenant", "", &clientv3.UserAddOptions{NoPassword: true})
	if t.put, err = t.etcd.Put(ctx, "held", "", clientv3.WithLease(t.lease)); err != nil {
		return err
	}
	renewals, err := t.etcd.KeepAlive(ctx, t.lease)
	go func() {
		for range renewals { // they need only be taken
		}
	}()
	t.watched.Store(t.put.Header.Revision)
	go t.watch(ctx)
	return errors.Join(noRole, noUser, err)
}

// watch resumes where it was if its token is refused, as a client must whenever one expires.
func (t *etcdTenant) watch(ctx context.Context) {
	for ; ctx.Err() == nil; time.Sleep(writePeriod) {
		_, _ = t.etcd.Get(ctx, "held")
		watcher := clientv3.NewWatcher(t.etcd)
		for batch := range watcher.Watch(ctx, "", clientv3.WithPrefix(), clientv3.WithRev(t.watched.Load()+1)) {
			for _, e := range batch.Events {
				t.watched.CompareAndSwap(e.Kv.ModRevision-1, e.Kv.ModRevision)
			}
		}
		_ = watcher.Close()
	}
}

func (t *etcdTenant) Kept(ctx context.Context, copied bool) error {
	var reached int64
	return Poll(ctx, "the tenant has kept everything", func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, askTimeout)
		defer cancel()
		got, err := t.etcd.Get(ctx, "held")
		if err != nil {
			return err
		}
		switch reached = cmp.Or(reached, got.Header.Revision); {
		case len(got.Kvs) != 1 || got.Kvs[0].Lease != int64(t.lease) || got.Kvs[0].ModRevision != t.put.Header.Revision:
			return Final(fmt.Errorf("its key is %v, want it with lease %d and revision %d", got.Kvs, t.lease, t.put.Header.Revision))
		case !copied && got.Header.ClusterId != t.put.Header.ClusterId:
			return Final(fmt.Errorf("the cluster's ID is %x, want %x", got.Header.ClusterId, t.put.Header.ClusterId))
		case t.watched.Load() < reached:
			return fmt.Errorf("its watch has got to revision %d of %d", t.watched.Load(), reached)
		}
		_, noRole := t.etcd.RoleGet(ctx, "tenant")
		_, noUser := t.etcd.UserGet(ctx, "tenant")
		_, err = t.etcd.KeepAliveOnce(ctx, t.lease)
		return errors.Join(noRole, noUser, err)
	})
}

func (t *etcdTenant) Close() { _ = t.etcd.Close() }

// zooKeeperTenant has a session with an ephemeral node, and a watch on a node with an ACL.
type zooKeeperTenant struct {
	*Session
	acl     []zk.ACL
	changed <-chan zk.Event
}

func (c *Cluster) moveIntoZooKeeper(ctx context.Context) (Tenant, error) {
	session, err := c.HoldEagerSession(ctx)
	if err != nil {
		return nil, err
	}
	t := &zooKeeperTenant{Session: session, acl: append(zk.DigestACL(zk.PermAll, "tenant", "secret"), zk.WorldACL(zk.PermRead|zk.PermWrite)...)}
	if _, err := t.conn.zk.Create(t.node+"-guarded", nil, zk.FlagPersistent, t.acl); err != nil {
		return t, err
	}
	_, _, t.changed, err = t.conn.zk.GetW(t.node + "-guarded")
	return t, err
}

// Kept can be asked once.
func (t *zooKeeperTenant) Kept(ctx context.Context, _ bool) error {
	if err := t.Survived(ctx); err != nil {
		return err
	}
	if err := t.conn.zk.AddAuth("digest", []byte("tenant:secret")); err != nil {
		return err
	}
	if acl, _, err := t.conn.zk.GetACL(t.node + "-guarded"); err != nil || !slices.Equal(acl, t.acl) {
		return errors.Join(err, fmt.Errorf("its node has the ACL %v, want %v", acl, t.acl))
	}
	if _, err := t.conn.zk.Set(t.node+"-guarded", nil, -1); err != nil {
		return err
	}
	select {
	case e := <-t.changed:
		if e.Type != zk.EventNodeDataChanged {
			return fmt.Errorf("its watch has ended with %+v", e)
		}
		return nil
	case <-time.After(Patience):
		return errors.New("its watch has not fired")
	}
}
