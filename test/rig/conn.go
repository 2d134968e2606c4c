package rig

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// askTimeout bounds one question to a store, whose client might wait for ever.
const askTimeout = 5 * time.Second

// A Conn is an ordinary client's connection to a store. A call that outlasts its
// context may close it.
type Conn interface {
	Put(ctx context.Context, folder, key, value string) error
	// List returns a folder's keys and values, with every write acknowledged so far.
	List(ctx context.Context, folder string) (map[string]string, error)
	// Note and Notes are Put and List for short values that never change. However
	// many there are, one request reads them all.
	Note(ctx context.Context, folder, key, value string) error
	Notes(ctx context.Context, folder string) (map[string]string, error)
	// Content is List with all that the store keeps of each key.
	Content(ctx context.Context, folder string) (Content, error)
	// Lend puts a key that goes by itself: with a short lease, or with the session.
	Lend(ctx context.Context, folder, key string) error

	// Sync fails unless the member is in a quorum. What is read after it is current.
	Sync(context.Context) error
	// Members is the member list as this member has it, in a quorum or not.
	Members(context.Context) (map[string]Member, error)
	// View fails unless the member is in a quorum.
	View(context.Context) (View, error)

	// AddLearner and Remove need the kind's Superuser.
	AddLearner(ctx context.Context, seat string) (id string, err error)
	Remove(ctx context.Context, id string) error

	Close() error
}

// A route leads to the client port of one member, or of any.
type route struct {
	namespace string
	endpoints []string
	password  string
	eager     bool
	// tls is nil for plain text.
	tls  *tls.Config
	dial func(ctx context.Context, address string) (net.Conn, error)
}

func (r route) host(seat string) string { return seat + "." + r.namespace + ".svc" }

// enter adds a member to a list, under the seat that its host names.
func (r route) enter(list map[string]Member, host string, m Member) error {
	seat := strings.TrimSuffix(host, r.host(""))
	if _, twice := list[seat]; twice {
		return fmt.Errorf("two members have the address of %s", seat)
	}
	list[seat] = m
	return nil
}

// serviceRoute is what an application would make of the client Secret. It leads
// through DNS and the client Service.
func (c *Cluster) serviceRoute(ctx context.Context) (route, error) {
	var secret corev1.Secret
	if err := c.rig.Kube.Get(ctx, c.Key(c.Name+"-client"), &secret); err != nil {
		return route{}, err
	}
	r := route{
		namespace: c.Namespace,
		password:  c.Password,
		endpoints: strings.Split(string(secret.Data["endpoints"]), ","),
		dial: func(ctx context.Context, address string) (net.Conn, error) {
			return c.rig.DialContext(ctx, "tcp", address)
		},
	}
	if ca, ok := secret.Data["ca.crt"]; ok {
		r.tls = &tls.Config{RootCAs: x509.NewCertPool()}
		if !r.tls.RootCAs.AppendCertsFromPEM(ca) {
			return r, fmt.Errorf("no certificate in ca.crt of Secret %s", secret.Name)
		}
	}
	if cert, ok := secret.Data[corev1.TLSCertKey]; ok && r.tls != nil {
		pair, err := tls.X509KeyPair(cert, secret.Data[corev1.TLSPrivateKeyKey])
		if err != nil {
			return r, fmt.Errorf("the certificate in Secret %s: %w", secret.Name, err)
		}
		r.tls.Certificates = []tls.Certificate{pair}
	}
	return r, nil
}

// memberRoute leads to the pod that a seat has now, ready or not. It needs
// neither DNS nor a Service.
func (c *Cluster) memberRoute(ctx context.Context, seat string) (route, error) {
	r, err := c.serviceRoute(ctx)
	if err != nil {
		return r, err
	}
	var pod corev1.Pod
	if err := c.rig.Kube.Get(ctx, c.Key(PodName(seat)), &pod); err != nil {
		return r, err
	}
	if pod.Status.PodIP == "" {
		return r, fmt.Errorf("pod %s has no IP", pod.Name)
	}
	port := strconv.Itoa(c.Kind.ClientPort)
	r.endpoints = []string{net.JoinHostPort(r.host(seat), port)}
	r.dial = func(ctx context.Context, _ string) (net.Conn, error) {
		return c.rig.DialContext(ctx, "tcp", net.JoinHostPort(pod.Status.PodIP, port))
	}
	return r, nil
}

// Connect goes through the client Service, with the client Secret. The caller closes the connection.
func (c *Cluster) Connect(ctx context.Context) (Conn, error) {
	r, err := c.serviceRoute(ctx)
	if err != nil {
		return nil, err
	}
	return c.Kind.connect(ctx, r)
}

// ConnectTo goes straight to a seat's pod, ready or not. The caller closes the connection.
func (c *Cluster) ConnectTo(ctx context.Context, seat string) (Conn, error) {
	r, err := c.memberRoute(ctx, seat)
	if err != nil {
		return nil, err
	}
	return c.Kind.connect(ctx, r)
}

// Ask calls do with a connection to a seat, and a context that ends after a few seconds.
func (c *Cluster) Ask(ctx context.Context, seat string, do func(context.Context, Conn) error) error {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	conn, err := c.ConnectTo(ctx, seat)
	if err == nil {
		defer conn.Close()
		err = do(ctx, conn)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", seat, err)
	}
	return nil
}
