package lab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/quorate-dev/quorate/test/lab/etcdbin"
	"github.com/quorate-dev/quorate/test/lab/image"
	"github.com/quorate-dev/quorate/test/lab/provisioner"
	"github.com/quorate-dev/quorate/test/lab/toolchain"
	"github.com/quorate-dev/quorate/test/lab/workspace"
)

const maxNodes = 9

// Options shape a new lab. The zero value gives three nodes and cluster.local.
type Options struct {
	// Nodes is the number of nodes, n1 to n9, each in a zone of its own.
	Nodes int
	// Domain is the cluster's DNS domain.
	Domain string
	// Out receives what the lab is about to do; standard error by default.
	Out io.Writer
}

func (o Options) validate() error {
	if o.Nodes < 0 || o.Nodes > maxNodes {
		return fmt.Errorf("a lab has 1 to %d nodes, not %d", maxNodes, o.Nodes)
	}
	if problems := validation.IsDNS1123Subdomain(o.Domain); o.Domain != "" && len(problems) > 0 {
		return fmt.Errorf("domain %q: %s", o.Domain, strings.Join(problems, "; "))
	}
	return nil
}

// Up returns the running lab, starting one if there is none. It fails if the
// running one contradicts an option that is set. What a killed run left
// behind is removed first. The lab stays until Down, whatever becomes of ctx.
func Up(ctx context.Context, o Options) (*Lab, error) {
	if err := errors.Join(o.validate(), Supported()); err != nil {
		return nil, err
	}
	unlock, err := workspace.Lock(ctx, lockFile)
	if err != nil {
		return nil, err
	}
	defer unlock()

	if l, err := Attach(); err == nil {
		if s := l.state; cmp.Or(o.Nodes, s.Nodes) != s.Nodes || cmp.Or(o.Domain, s.Domain) != s.Domain {
			return nil, fmt.Errorf("a lab with %d nodes and domain %s is running; remove it with `make down`", s.Nodes, s.Domain)
		}
		return l, nil
	}
	if o.Out == nil {
		o.Out = os.Stderr
	}
	l := &Lab{state: state{Nodes: cmp.Or(o.Nodes, 3), Domain: cmp.Or(o.Domain, "cluster.local")}}
	fmt.Fprintf(o.Out, "Starting a %d-node Kubernetes in %s; `make down` removes it.\nIt needs root %s.\n", l.state.Nodes, stateDir, whyRoot)
	if l.state.Tools, err = toolchain.Fetch(ctx, o.Out); err != nil {
		return nil, err
	}
	if l.state.Helper, err = buildHelper(ctx); err != nil {
		return nil, err
	}
	if err := remove(); err != nil {
		return nil, err
	}
	if err := l.start(ctx); err != nil {
		return nil, errors.Join(l.keepLogs(err), remove())
	}
	return l, nil
}

// keepLogs saves the logs of a lab that failed to start, and adds their place to its error.
func (l *Lab) keepLogs(failure error) error {
	cache, err := workspace.Cache()
	if err != nil {
		return failure
	}
	kept := filepath.Join(cache, "failed-lab-logs")
	if errors.Join(os.RemoveAll(kept), os.CopyFS(kept, os.DirFS(l.LogDir()))) != nil {
		return failure
	}
	return fmt.Errorf("%w\nthe lab's logs are in %s", failure, kept)
}

func buildHelper(ctx context.Context) (string, error) {
	root, err := workspace.Root()
	if err != nil {
		return "", err
	}
	cache, err := workspace.Cache()
	if err != nil {
		return "", err
	}
	helper := filepath.Join(cache, "lab")
	return helper, workspace.Run(workspace.Go(ctx, root, "build", "-buildvcs=false", "-ldflags=-s -w", "-o", helper, "./test/lab/cmd/lab"))
}

func (l *Lab) start(ctx context.Context) error {
	for _, step := range []func() error{l.createState, createHub, l.startHostServices, l.connect} {
		if err := step(); err != nil {
			return err
		}
	}
	if err := l.startAPIServer(ctx); err != nil {
		return err
	}
	if err := l.stockImages(ctx); err != nil {
		return err
	}
	if err := l.awaitAPIServer(ctx); err != nil {
		return err
	}
	g, nodeCtx := errgroup.WithContext(ctx)
	g.Go(l.startControllers)
	g.Go(func() error { return provisioner.CreateClasses(nodeCtx, l.client) })
	g.Go(func() error { return l.StartDNS(nodeCtx, 0) })
	for _, name := range l.Nodes() {
		g.Go(func() error { return l.PowerOn(nodeCtx, name) })
	}
	if err := g.Wait(); err != nil {
		return err
	}
	if err := l.startHubProxy(ctx); err != nil {
		return err
	}
	err := await(ctx, "kube-controller-manager", func(ctx context.Context) error {
		_, err := l.client.CoreV1().ServiceAccounts("default").Get(ctx, "default", metav1.GetOptions{})
		return err
	})
	if err != nil {
		return err
	}
	l.state.Ready = true
	return l.state.save()
}

// createState records the lab before anything exists that Down would have to find.
func (l *Lab) createState() (err error) {
	if err := os.Mkdir(stateDir, 0o755); err != nil {
		return err
	}
	for dir, mode := range map[string]fs.FileMode{"log": 0o755, "pid": 0o755, "etc": 0o700, "images": 0o700, "nodes": 0o700, "volumes": 0o700} {
		if err := os.Mkdir(statePath(dir), mode); err != nil {
			return err
		}
	}
	if l.state.Cgroups, err = findHierarchies(); err != nil {
		return err
	}
	if err := l.state.save(); err != nil {
		return err
	}
	return shareMounts(statePath("volumes"))
}

// stockImages shelves the images that every node loads as it starts.
func (l *Lab) stockImages(ctx context.Context) error {
	archives, err := image.Busybox(ctx, l.state.Tools.Path("busybox"), statePath("etc"))
	if err != nil {
		return err
	}
	etcd, err := image.Etcd(ctx, etcdbin.Default)
	if err != nil {
		return err
	}
	for _, archive := range append(archives, etcd) {
		if err := shelve(archive); err != nil {
			return err
		}
	}
	return nil
}
