package rig

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"strings"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	corev1 "k8s.io/api/core/v1"
)

const (
	clientPort = "2379"
	// askTimeout bounds one question to etcd, whose client would wait for ever.
	askTimeout = 5 * time.Second
)

// ClientConfig returns what an application would make of the client Secret. It
// leads through DNS and the client Service.
func (c *Cluster) ClientConfig(ctx context.Context) (clientv3.Config, error) {
	var secret corev1.Secret
	if err := c.rig.Kube.Get(ctx, c.Key(c.Name+"-client"), &secret); err != nil {
		return clientv3.Config{}, err
	}
	config := clientv3.Config{
		Endpoints: strings.Split(string(secret.Data["endpoints"]), ","),
		Logger:    zap.NewNop(),
		DialOptions: []grpc.DialOption{grpc.WithContextDialer(func(ctx context.Context, address string) (net.Conn, error) {
			return c.rig.DialContext(ctx, "tcp", address)
		})},
	}
	if ca, ok := secret.Data["ca.crt"]; ok {
		config.TLS = &tls.Config{RootCAs: x509.NewCertPool()}
		if !config.TLS.RootCAs.AppendCertsFromPEM(ca) {
			return config, fmt.Errorf("no certificate in ca.crt of Secret %s", secret.Name)
		}
	}
	if cert, ok := secret.Data[corev1.TLSCertKey]; ok && config.TLS != nil {
		pair, err := tls.X509KeyPair(cert, secret.Data[corev1.TLSPrivateKeyKey])
		if err != nil {
			return config, fmt.Errorf("the certificate in Secret %s: %w", secret.Name, err)
		}
		config.TLS.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

// Client returns a client with ClientConfig, which the caller closes.
func (c *Cluster) Client(ctx context.Context) (*clientv3.Client, error) {
	config, err := c.ClientConfig(ctx)
	if err != nil {
		return nil, err
	}
	return clientv3.New(config)
}

// MemberClient returns a client of the pod that a seat has now, ready or not.
// It needs neither DNS nor a Service. The caller closes it.
func (c *Cluster) MemberClient(ctx context.Context, seat string) (*clientv3.Client, error) {
	config, err := c.ClientConfig(ctx)
	if err != nil {
		return nil, err
	}
	var pod corev1.Pod
	if err := c.rig.Kube.Get(ctx, c.Key(PodName(seat)), &pod); err != nil {
		return nil, err
	}
	if pod.Status.PodIP == "" {
		return nil, fmt.Errorf("pod %s has no IP", pod.Name)
	}
	scheme, _, _ := strings.Cut(config.Endpoints[0], "://")
	config.Endpoints = []string{scheme + "://" + net.JoinHostPort(seat+"."+c.Namespace+".svc", clientPort)}
	config.DialOptions = []grpc.DialOption{grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) {
		return c.rig.DialContext(ctx, "tcp", net.JoinHostPort(pod.Status.PodIP, clientPort))
	})}
	return clientv3.New(config)
}

// Ask calls do with a MemberClient, and a context that ends after a few seconds.
func (c *Cluster) Ask(ctx context.Context, seat string, do func(context.Context, *clientv3.Client) error) error {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	etcd, err := c.MemberClient(ctx, seat)
	if err == nil {
		defer etcd.Close()
		err = do(ctx, etcd)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", seat, err)
	}
	return nil
}

// A Member is an entry of etcd's member list.
type Member struct {
	// ID is spelled as in etcdctl and the status.
	ID      string
	Learner bool
}

// A View is what one member says about its cluster.
type View struct {
	ClusterID uint64
	// Self is the ID of the member that answered.
	Self string
	// Leader is a seat's name.
	Leader  string
	Version string
	// Members are by seat, which is taken from the peer URL.
	Members map[string]Member
}

// ViewFrom asks one member. It fails unless that member is in a quorum.
func (c *Cluster) ViewFrom(ctx context.Context, seat string) (View, error) {
	view := View{Members: map[string]Member{}}
	err := c.Ask(ctx, seat, func(ctx context.Context, etcd *clientv3.Client) error {
		// The member list is not linearizable in every version, but a read is.
		if _, err := etcd.Get(ctx, "quorum"); err != nil {
			return err
		}
		list, err := etcd.MemberList(ctx)
		if err != nil {
			return err
		}
		status, err := pb.NewMaintenanceClient(etcd.ActiveConnection()).Status(ctx, &pb.StatusRequest{})
		if err != nil {
			return err
		}
		view.ClusterID, view.Self, view.Version = status.Header.ClusterId, memberID(status.Header.MemberId), status.Version
		for _, m := range list.Members {
			peer, err := url.Parse(m.PeerURLs[0])
			if err != nil {
				return err
			}
			name := strings.TrimSuffix(peer.Hostname(), "."+c.Namespace+".svc")
			if _, twice := view.Members[name]; twice {
				return fmt.Errorf("two members have the address of %s", name)
			}
			view.Members[name] = Member{ID: memberID(m.ID), Learner: m.IsLearner}
			if m.ID == status.Leader {
				view.Leader = name
			}
		}
		return nil
	})
	return view, err
}

// View asks the members whose pods are ready, until one of them answers.
func (c *Cluster) View(ctx context.Context) (View, error) {
	pods, err := c.Pods(ctx)
	if err != nil {
		return View{}, err
	}
	errs := []error{errors.New("no ready member is in a quorum")}
	for seat, pod := range pods {
		if !PodReady(pod) {
			continue
		}
		view, err := c.ViewFrom(ctx, seat)
		if err == nil {
			return view, nil
		}
		errs = append(errs, err)
	}
	return View{}, errors.Join(errs...)
}

// MoveLeader waits until a seat's member leads, asking whoever does to hand over.
func (c *Cluster) MoveLeader(ctx context.Context, seat string) error {
	return c.Await(ctx, seat+" leads", func(ctx context.Context) error {
		view, err := c.View(ctx)
		if err != nil || view.Leader == seat {
			return err
		}
		id, err := strconv.ParseUint(view.Members[seat].ID, 16, 64)
		if err != nil {
			return fmt.Errorf("%s has no member", seat)
		}
		return c.Ask(ctx, view.Leader, func(ctx context.Context, etcd *clientv3.Client) error {
			_, err := etcd.MoveLeader(ctx, id)
			return err
		})
	})
}

func memberID(id uint64) string { return strconv.FormatUint(id, 16) }
