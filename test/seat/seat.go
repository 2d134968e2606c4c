// Package seat gives tests what a pod gives an agent: a fixed address,
// certificates and a volume. Addresses are on loopback, in a block that no other
// test holds, so stores keep their real ports. A Node runs a driver in a seat. It
// knows no Kubernetes.
package seat

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/quorate-dev/quorate/internal/member"
	"github.com/quorate-dev/quorate/internal/pki"
	"github.com/quorate-dev/quorate/internal/store"
	"github.com/quorate-dev/quorate/internal/store/etcd/settings"
	"github.com/quorate-dev/quorate/test/lab/etcdbin"
)

// claimPort is bound on a block's last host for as long as a test has the block.
const claimPort = "7419"

// Cluster is a block of addresses and a set of authorities.
type Cluster struct {
	// Config is the pattern for seats made from now on. It starts as etcd's
	// default version under mutual TLS.
	Config                    member.Config
	AgentCA, PeerCA, ClientCA *pki.CA

	t     testing.TB
	block string
}

// NewCluster claims a block of addresses until the test ends.
func NewCluster(t testing.TB) *Cluster {
	t.Helper()
	c := &Cluster{t: t, block: claim(t), Config: member.Config{
		Protocol:    member.Protocol,
		Cluster:     "test/main",
		Incarnation: member.Incarnation(fmt.Sprintf("%08x", rand.Uint32())),
		Store:       settings.Name,
		Version:     etcdbin.Default,
		ClientTLS:   member.Mutual,
	}}
	for name, ca := range map[string]**pki.CA{"agent": &c.AgentCA, "peer": &c.PeerCA, "client": &c.ClientCA} {
		var err error
		if *ca, err = pki.NewCA(name, time.Now()); err != nil {
			t.Fatal(err)
		}
	}
	return c
}

// claim lets the kernel arbitrate, which works across processes and needs no
// cleaning up after a killed run.
func claim(t testing.TB) string {
	t.Helper()
	var err error
	for range 100 {
		block := fmt.Sprintf("127.%d.%d.", 1+rand.IntN(250), rand.IntN(256))
		var l net.Listener
		if l, err = net.Listen("tcp", block+"254:"+claimPort); err == nil {
			t.Cleanup(func() { _ = l.Close() })
			return block
		}
	}
	t.Fatalf("claim loopback addresses (all of 127.0.0.0/8 must be local, as on Linux): %v", err)
	return ""
}

// Host returns the address of seat n. Up to n = 89, hosts sort as seats do.
func (c *Cluster) Host(n int) string { return fmt.Sprint(c.block, 10+n) }

// Members returns the list that founds a cluster on the first n seats.
func (c *Cluster) Members(n int) member.List {
	list := make(member.List, n)
	for i := range list {
		list[i].Host = c.Host(i)
	}
	return list
}

// Seat returns the options of seat n with new certificates and a new, empty
// volume, which is the parent of DataDir. The store's output is discarded.
func (c *Cluster) Seat(n int) store.Options {
	c.t.Helper()
	o := store.Options{
		Config:     c.Config,
		DataDir:    filepath.Join(c.t.TempDir(), member.DataDir),
		TLSDir:     c.t.TempDir(),
		ScratchDir: c.t.TempDir(),
		ListenIP:   c.Host(n),
		Log:        io.Discard,
	}
	o.Seat, o.Host = fmt.Sprint("main-", n), c.Host(n)
	c.Certify(o)
	return o
}

// Certify fills a seat's TLSDir afresh, with what the operator would issue.
func (c *Cluster) Certify(o store.Options) {
	c.t.Helper()
	write := func(name string, data []byte) {
		if err := os.WriteFile(filepath.Join(o.TLSDir, name), data, 0o600); err != nil {
			c.t.Fatal(err)
		}
	}
	issue := func(ca *pki.CA, certFile, keyFile string, leaf pki.Leaf) {
		pair := c.Issue(ca, leaf)
		write(certFile, pair.Cert)
		write(keyFile, pair.Key)
	}
	both := func(commonName string, names ...string) pki.Leaf {
		return pki.Leaf{CommonName: commonName, Names: names, Server: true, Client: true}
	}
	write(member.TokenKeyFile, c.PeerCA.Pair().Key)
	write(member.AgentCAFile, c.AgentCA.Pair().Cert)
	write(member.PeerCAFile, c.PeerCA.Pair().Cert)
	write(member.ClientCAFile, c.ClientCA.Pair().Cert)
	write(member.ServerCAFile, c.ClientCA.Pair().Cert)
	issue(c.AgentCA, member.AgentCertFile, member.AgentKeyFile, both(member.AgentName, member.AgentName))
	issue(c.PeerCA, member.PeerCertFile, member.PeerKeyFile, both(o.Seat, o.Host))
	issue(c.PeerCA, member.PeerClientCertFile, member.PeerClientKeyFile, pki.Leaf{CommonName: o.Seat, Client: true})
	issue(c.ClientCA, member.ServerCertFile, member.ServerKeyFile, both(o.Seat, o.Host, "localhost", "127.0.0.1", "::1"))
	issue(c.ClientCA, member.AdminCertFile, member.AdminKeyFile, pki.Leaf{CommonName: member.AdminName, Client: true})
}

// Issue signs a certificate, such as the operator's or a client's.
func (c *Cluster) Issue(ca *pki.CA, leaf pki.Leaf) pki.Pair {
	c.t.Helper()
	pair, err := ca.Issue(leaf, time.Now(), 24*time.Hour)
	if err != nil {
		c.t.Fatal(err)
	}
	return pair
}

// PutEtcdOnPath makes a version of etcd the one that a driver finds, building it
// if need be. It changes the whole process, so it belongs in TestMain.
func PutEtcdOnPath(ctx context.Context, version string) error {
	dir, err := etcdbin.Dir(ctx, version)
	if err != nil {
		return err
	}
	return os.Setenv("PATH", dir+string(os.PathListSeparator)+os.Getenv("PATH"))
}
