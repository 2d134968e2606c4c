package etcd

import (
	"context"
	"testing"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/quorate-dev/quorate/test/conformance"
	"github.com/quorate-dev/quorate/test/seat"
)

func TestConformance(t *testing.T) {
	t.Parallel()
	for _, version := range seat.Versions(t, versions) {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			conformance.Run(t, func(t *testing.T) conformance.Subject {
				c := newCluster(t, version)
				return conformance.Subject{Version: version, Host: c.Host, Seat: func(n int) conformance.Seat {
					d := c.node(n).driver
					return conformance.Seat{Store: d, Put: d.put, Has: d.has}
				}}
			})
		})
	}
}

// asClient connects afresh, since an old connection would be backing off after a restart.
func (d *driver) asClient(do func(pb.KVClient) error) error {
	conn, err := d.dial()
	if err != nil {
		return err
	}
	defer conn.Close()
	return do(pb.NewKVClient(conn))
}

func (d *driver) put(ctx context.Context, key string) error {
	return d.asClient(func(kv pb.KVClient) error { return put(ctx, kv, key, nil) })
}

func (d *driver) has(ctx context.Context, key string) (found bool, err error) {
	err = d.asClient(func(kv pb.KVClient) error {
		got, err := kv.Range(ctx, &pb.RangeRequest{Key: []byte(key)})
		found = got.GetCount() == 1
		return err
	})
	return found, err
}
