package zookeeper

import (
	"context"
	"errors"
	"testing"

	"github.com/go-zookeeper/zk"

	"github.com/quorate-dev/quorate/test/conformance"
	"github.com/quorate-dev/quorate/test/lab/zkbin"
	"github.com/quorate-dev/quorate/test/seat"
)

func TestConformance(t *testing.T) {
	t.Parallel()
	for _, version := range seat.Versions(t, zkbin.Versions) {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			conformance.Run(t, func(t *testing.T) conformance.Subject {
				c := newCluster(t, version)
				return conformance.Subject{Version: version, Host: c.Host, Seat: func(n int) conformance.Seat {
					user := &keyClient{driver: c.node(n).driver}
					return conformance.Seat{Store: user.driver, Put: user.put, Has: user.has}
				}}
			})
		})
	}
}

// keyClient keeps its session for as long as it works, to spare the server handshakes.
type keyClient struct {
	driver  *driver
	session *session
}

// do leaves its connection to end with the server.
func (k *keyClient) do(ctx context.Context, call func(*zk.Conn) error) error {
	if k.session == nil || k.session.ended.Err() != nil {
		conn, err := k.driver.dial(ctx)
		if err != nil {
			return err
		}
		if k.session, err = newSession(context.WithoutCancel(ctx), conn); err != nil {
			return err
		}
	}
	return k.session.do(ctx, call)
}

func (k *keyClient) put(ctx context.Context, key string) error {
	err := k.do(ctx, func(c *zk.Conn) error {
		_, err := c.Create("/"+key, nil, 0, zk.WorldACL(zk.PermAll))
		return err
	})
	if errors.Is(err, zk.ErrNodeExists) {
		return nil
	}
	return err
}

func (k *keyClient) has(ctx context.Context, key string) (bool, error) {
	err := k.do(ctx, func(c *zk.Conn) error {
		_, err := c.Sync("/")
		if err == nil {
			_, _, err = c.Get("/" + key)
		}
		return err
	})
	if errors.Is(err, zk.ErrNoNode) {
		return false, nil
	}
	return err == nil, err
}
