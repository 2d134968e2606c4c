package rig

import (
	"context"
	"errors"
	"net"
	"net/url"
	"strconv"
	"strings"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/quorate-dev/quorate/api/v1alpha1"
	"github.com/quorate-dev/quorate/test/lab/etcdbin"
)

const etcdPeerPort = 2380

// Etcd is the kind EtcdCluster, at the version that a new lab has.
var Etcd = Kind{
	Name: "EtcdCluster", Version: etcdbin.Default, Store: "etcd", Program: "etcd",

	ClientPort: 2379, PeerPorts: []int{etcdPeerPort},
	Greeting: "GET /version HTTP/1.0\r\n\r\n", Reply: "etcdserver",
	Tool: []string{"etcdctl", "member", "list"},

	Folder: "data/member", Logs: "wal/*.wal", Databases: "snap/db",

	Frugal:    func(Spec) {},
	Harmless:  func(s Spec) { s.Etcd.Flags = map[string]v1alpha1.FlagValue{"snapshot-count": "5000"} },
	Fatal:     func(s Spec) { s.Etcd.Flags = map[string]v1alpha1.FlagValue{"no-such-flag": "1"} },
	Mended:    func(s Spec) { s.Etcd.Flags = nil },
	Complaint: "flag provided but not defined: -no-such-flag",
	// Without authentication, every client is one.
	Superuser: func(Spec) {},

	driver: etcdDriver{},
}

type etcdDriver struct{}

func (etcdDriver) blank() (v1alpha1.Cluster, Spec) {
	object := &v1alpha1.EtcdCluster{}
	return object, Spec{ClusterSpec: &object.Spec.ClusterSpec, Etcd: &object.Spec.Etcd}
}

func (etcdDriver) blankList() client.ObjectList { return &v1alpha1.EtcdClusterList{} }

func (etcdDriver) connect(_ context.Context, r route) (Conn, error) {
	dial := grpc.WithContextDialer(func(ctx context.Context, address string) (net.Conn, error) { return r.dial(ctx, address) })
	config := clientv3.Config{Endpoints: r.endpoints, TLS: r.tls, Logger: zap.NewNop(), DialOptions: []grpc.DialOption{dial}}
	if r.password != "" {
		config.Username, config.Password, config.DialTimeout = "root", r.password, askTimeout
	}
	if r.eager {
		pauses := backoff.Config{BaseDelay: redialPause, Multiplier: 1, MaxDelay: redialPause}
		config.DialOptions = append(config.DialOptions, grpc.WithConnectParams(grpc.ConnectParams{Backoff: pauses, MinConnectTimeout: askTimeout}))
	}
	etcd, err := clientv3.New(config)
	if err != nil {
		return nil, err
	}
	return etcdConn{etcd, r}, nil
}

func (d etcdDriver) applied(ctx context.Context, r route) (uint64, error) {
	conn, err := d.connect(ctx, r)
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	read, err := EtcdClient(conn).Get(ctx, "any", clientv3.WithSerializable())
	if err != nil {
		return 0, err
	}
	return uint64(read.Header.Revision), nil
}

func (etcdDriver) unseat(ctx context.Context, c *Cluster, leader string, successor Member) error {
	id, err := strconv.ParseUint(successor.ID, 16, 64)
	if err != nil {
		return err
	}
	return c.Ask(ctx, leader, func(ctx context.Context, conn Conn) error {
		_, err := EtcdClient(conn).MoveLeader(ctx, id)
		return err
	})
}

// EtcdClient returns the client behind a connection to an EtcdCluster.
func EtcdClient(conn Conn) *clientv3.Client { return conn.(etcdConn).etcd }

type etcdConn struct {
	etcd  *clientv3.Client
	route route
}

func (c etcdConn) Close() error { return c.etcd.Close() }

func (c etcdConn) Put(ctx context.Context, folder, key, value string) error {
	_, err := c.etcd.Put(ctx, folder+"/"+key, value)
	return err
}

func (c etcdConn) List(ctx context.Context, folder string) (map[string]string, error) {
	stored, err := c.etcd.Get(ctx, folder+"/", clientv3.WithPrefix())
	if err != nil {
		return nil, err
	}
	values := map[string]string{}
	for _, kv := range stored.Kvs {
		values[strings.TrimPrefix(string(kv.Key), folder+"/")] = string(kv.Value)
	}
	return values, nil
}

func (c etcdConn) Note(ctx context.Context, folder, key, value string) error {
	return c.Put(ctx, folder, key, value)
}

func (c etcdConn) Notes(ctx context.Context, folder string) (map[string]string, error) {
	return c.List(ctx, folder)
}

// Sync reads a key, because the member list is not linearizable in every version.
func (c etcdConn) Sync(ctx context.Context) error {
	_, err := c.etcd.Get(ctx, "quorum")
	return err
}

func (c etcdConn) Members(ctx context.Context) (map[string]Member, error) {
	list, err := c.etcd.MemberList(ctx, clientv3.WithSerializable())
	if err != nil {
		return nil, err
	}
	members := map[string]Member{}
	for _, m := range list.Members {
		peer, err := url.Parse(m.PeerURLs[0])
		if err != nil {
			return nil, err
		}
		if err := c.route.enter(members, peer.Hostname(), Member{ID: etcdID(m.ID), Learner: m.IsLearner}); err != nil {
			return nil, err
		}
	}
	return members, nil
}

func (c etcdConn) View(ctx context.Context) (View, error) {
	if err := c.Sync(ctx); err != nil {
		return View{}, err
	}
	members, err := c.Members(ctx)
	if err != nil {
		return View{}, err
	}
	status, err := pb.NewMaintenanceClient(c.etcd.ActiveConnection()).Status(ctx, &pb.StatusRequest{})
	if err != nil {
		return View{}, err
	}
	view := View{ClusterID: etcdID(status.Header.ClusterId), Self: etcdID(status.Header.MemberId), Version: status.Version, Members: members}
	view.Leader = view.seatOf(etcdID(status.Leader))
	return view, nil
}

func (c etcdConn) AddLearner(ctx context.Context, seat string) (string, error) {
	added, err := c.etcd.MemberAddAsLearner(ctx, []string{"https://" + net.JoinHostPort(c.route.host(seat), strconv.Itoa(etcdPeerPort))})
	if err != nil {
		return "", err
	}
	return etcdID(added.Member.ID), nil
}

func (c etcdConn) Remove(ctx context.Context, id string) error {
	number, err := strconv.ParseUint(id, 16, 64)
	if err == nil {
		_, err = c.etcd.MemberRemove(ctx, number)
	}
	return err
}

func etcdID(id uint64) string { return strconv.FormatUint(id, 16) }

// Quota sets an EtcdCluster's, and has it keep so many revisions.
func Quota(size string, revisions int32) Edit {
	return func(s Spec) {
		s.Etcd.Quota = new(resource.MustParse(size))
		s.Etcd.Compaction = v1alpha1.Compaction{Mode: v1alpha1.CompactionRevision, Retention: new(intstr.FromInt32(revisions))}
	}
}

// Overfill writes large values, under the keys that key names, until etcd has no more room.
func (c *Cluster) Overfill(ctx context.Context, key func() string) error {
	conn, err := c.Connect(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	value := strings.Repeat("v", 1<<20)
	return Poll(ctx, "the quota is reached", func(ctx context.Context) (err error) {
		for err == nil {
			attempt, cancel := context.WithTimeout(ctx, askTimeout)
			err = conn.Put(attempt, "bulk", key(), value)
			cancel()
		}
		if errors.Is(err, rpctypes.ErrNoSpace) {
			return nil
		}
		return err
	})
}
