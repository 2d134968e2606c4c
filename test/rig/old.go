package rig

import (
	"cmp"
	"context"
	"embed"
	"errors"
	"fmt"
	"maps"
	"strings"
	"text/template"
	"time"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/quorate-dev/quorate/api/v1alpha1"
	"github.com/quorate-dev/quorate/internal/pki"
	"github.com/quorate-dev/quorate/test/lab/image"
)

//go:embed old-*.yaml
var oldManifests embed.FS

// Old describes a cluster in the shape that another tool gives it, and how to take it over.
type Old struct {
	// Kind is at the version that the new members run, and so do the old unless there is an Image.
	Kind  Kind
	Image string
	// Name is that of its StatefulSet and its budget, and Service that of its clients'.
	Name, Service string
	Size          int
	// TLS secures peers and clients with one CA, whose key is lost if Keyless.
	TLS, Keyless bool
	Password     string
	// Hook has a pod that stops remove its own member.
	Hook bool
	// Ordered has its StatefulSet see to one pod at a time.
	Ordered bool
	// Static is a ZooKeeper without reconfiguration.
	Static bool
}

// The old clusters, after the tools that they stand in for.
var (
	LikeBitnami = Old{Kind: Etcd.At("3.5.36"), Name: "old-etcd", Service: "old-etcd", Size: 3, Password: "of the old", Hook: true}
	LikeDruid   = Old{Kind: Etcd, Name: "main", Service: "main-client", Size: 3, TLS: true}
	// LikeDruidByDefault needs the lab's LoadDebianEtcd.
	LikeDruidByDefault = Old{Kind: Etcd.At("3.5.36"), Image: image.DebianEtcdTag, Name: "main", Service: "main-client", Size: 3, TLS: true, Keyless: true}
	LikePravega        = Old{Kind: ZooKeeper, Name: "main", Service: "main-client", Size: 3, Hook: true, Ordered: true}
	SecuredEtcd        = Old{Kind: Etcd, Name: "old", Service: "old", Size: 3, TLS: true}
	PlainZooKeeper     = Old{Kind: ZooKeeper, Name: "old", Service: "old", Size: 3}
	SecuredZooKeeper   = Old{Kind: ZooKeeper, Name: "old", Service: "old", Size: 3, TLS: true}
	StaticZooKeeper    = Old{Kind: ZooKeeper, Name: "old", Service: "old", Size: 3, Static: true}
)

// TakeOver is an Edit that asks for all that the takeover needs, but for leave to copy.
func (o Old) TakeOver(s Spec) {
	from := &v1alpha1.FromCluster{StatefulSet: v1alpha1.ObjectName(o.Name)}
	s.Bootstrap, s.TLS = &v1alpha1.Bootstrap{FromCluster: from}, v1alpha1.TLS{Client: "Disabled"}
	switch {
	case o.Keyless:
		s.TLS = v1alpha1.TLS{Client: "Mutual", ServerSecret: "old-server", ClientCASecret: "old-server", ClientSecret: "old-user"}
	case o.TLS:
		s.TLS, from.PeerCASecret = v1alpha1.TLS{Client: "Mutual", CASecret: "old-ca"}, "old-ca"
	}
	if o.Password != "" {
		s.Etcd.RootPasswordSecret = "old-root"
	}
}

// RunOld starts an old cluster beside c, and waits until it serves. It returns a handle that can
// only connect, and does so as that cluster's clients always have: through its Service, with their own certificate.
func (c *Cluster) RunOld(ctx context.Context, o Old) (*Cluster, error) {
	app, domain := c.rig.Cluster(o.Kind, c.Namespace, "app"), fmt.Sprintf("%s-peer.%s.svc", o.Name, c.Namespace)
	access := map[string]string{"endpoints": fmt.Sprintf("%s.%s.svc:%d", o.Service, c.Namespace, o.Kind.ClientPort)}
	var hosts []string
	for n := range o.Size {
		hosts = append(hosts, fmt.Sprintf("%s-%d.%s", o.Name, n, domain))
	}
	if o.TLS {
		if err := c.certifyOld(ctx, access, "*."+domain, "*."+domain+"."+c.rig.Domain(), "*."+c.Namespace+".svc"); err != nil {
			return nil, err
		}
	}
	manifest, err := template.ParseFS(oldManifests, "old-"+o.Kind.Store+".yaml")
	if err != nil {
		return nil, err
	}
	o.Image = cmp.Or(o.Image, map[string]string{Etcd.Store: image.EtcdTag(o.Kind.Version), ZooKeeper.Store: image.ZooKeeperTag(o.Kind.Version)}[o.Kind.Store])
	var text strings.Builder
	err = manifest.Execute(&text, struct {
		Old
		Hosts, Sides          []string
		Domain, Busybox, Java string
	}{o, hosts, []string{"", "peer-"}, domain, image.BusyboxTag, strings.Join(FrugalJava, " ")})
	if err := errors.Join(err, c.PutSecret(ctx, "app-client", access), c.rig.Apply(ctx, c.Namespace, text.String())); err != nil {
		return nil, err
	}
	if err := c.awaitOld(ctx, o, app); err != nil || o.Password == "" {
		return app, err
	}
	err = errors.Join(c.PutSecret(ctx, "old-root", map[string]string{"password": o.Password}), app.demandLogins(ctx, o.Password))
	app.Password, c.Password = o.Password, o.Password
	return app, err
}

func (c *Cluster) certifyOld(ctx context.Context, access map[string]string, names ...string) error {
	ca, err := pki.NewCA("the company", time.Now())
	if err != nil {
		return err
	}
	files := func(pair pki.Pair) map[string]string {
		return map[string]string{"tls.crt": string(pair.Cert), "tls.key": string(pair.Key), "ca.crt": string(ca.Pair().Cert)}
	}
	server, noServer := ca.Issue(pki.Leaf{CommonName: "old", Names: names, Server: true, Client: true}, time.Now(), 24*time.Hour)
	user, noUser := ca.Issue(pki.Leaf{CommonName: "app", Client: true}, time.Now(), 24*time.Hour)
	maps.Copy(access, files(user))
	return errors.Join(noServer, noUser, c.PutSecret(ctx, "old-ca", files(ca.Pair())), c.PutSecret(ctx, "old-server", files(server)), c.PutSecret(ctx, "old-user", files(user)))
}

func (c *Cluster) awaitOld(ctx context.Context, o Old, app *Cluster) error {
	return c.Await(ctx, "the old cluster serves", func(ctx context.Context) error {
		var set appsv1.StatefulSet
		if err := c.rig.Kube.Get(ctx, c.Key(o.Name), &set); err != nil || int(set.Status.ReadyReplicas) < o.Size {
			return errors.Join(err, fmt.Errorf("%d pods are ready", set.Status.ReadyReplicas))
		}
		ctx, cancel := context.WithTimeout(ctx, askTimeout)
		defer cancel()
		conn, err := app.Connect(ctx)
		if err != nil {
			return err
		}
		defer conn.Close()
		return conn.Sync(ctx)
	})
}

func (c *Cluster) demandLogins(ctx context.Context, password string) error {
	conn, err := c.Connect(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	etcd := EtcdClient(conn)
	_, noUser := etcd.UserAdd(ctx, "root", password)
	_, noRole := etcd.UserGrantRole(ctx, "root", "root")
	_, err = etcd.AuthEnable(ctx)
	return errors.Join(noUser, noRole, err)
}
