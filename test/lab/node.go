package lab

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// NodeGracePeriod is how long a node may be silent before it is NotReady.
const NodeGracePeriod = 15 * time.Second

// A node is known by its number, from 1; its addresses follow from that.
type node int

func (n node) name() string    { return fmt.Sprintf("n%d", n) }
func (n node) ip() string      { return fmt.Sprintf("10.88.0.%d", 10+n) }
func (n node) podCIDR() string { return fmt.Sprintf("10.244.%d.0/24", n) }
func (n node) socket() string  { return n.path("containerd.sock") }

func (n node) path(elem ...string) string {
	return statePath("nodes", n.name(), filepath.Join(elem...))
}

// Nodes returns the nodes' names, whether they are on, off or deleted.
func (l *Lab) Nodes() []string {
	names := make([]string, l.state.Nodes)
	for i := range names {
		names[i] = node(i + 1).name()
	}
	return names
}

func (l *Lab) node(name string) (node, error) {
	i := slices.Index(l.Nodes(), name)
	if i < 0 {
		return 0, fmt.Errorf("the lab has no node %q, only %v", name, l.Nodes())
	}
	return node(i + 1), nil
}

// PoweredOn reports whether a node runs.
func (l *Lab) PoweredOn(name string) bool { return running(name) }

// PowerOff ends every process of a node at once; its peers hear nothing of it.
// Its disks stay, with every write that had reached the kernel.
func (l *Lab) PowerOff(name string) error {
	n, err := l.node(name)
	if err != nil {
		return err
	}
	if err := errors.Join(disconnectNode(n), kill(name)); err != nil {
		return err
	}
	errs := []error{deleteNetwork(name)}
	for _, h := range l.state.Cgroups {
		errs = append(errs, removeCgroup(filepath.Join(h.Dir, name)))
	}
	return errors.Join(errs...)
}

// PowerOn boots a node that is off or deleted, plugged in, and waits until it
// is Ready and has every image. It does nothing to a node that is on.
func (l *Lab) PowerOn(ctx context.Context, name string) error {
	n, err := l.node(name)
	if err != nil || running(name) {
		return err
	}
	// A node that died by itself has left its network and cgroups behind.
	if err := l.PowerOff(name); err != nil {
		return err
	}
	if err := errors.Join(l.state.configure(n), connectNode(n, l.state.Nodes)); err != nil {
		return err
	}
	booted := time.Now()
	boot := l.state.tool(l.state.Helper, "node-init", name)
	boot.SysProcAttr = ownNamespaces()
	if err := inNetwork(name, func() error { return spawn(name, boot) }); err != nil {
		return err
	}
	if err := await(ctx, name, n.containerdListens); err != nil {
		return err
	}
	if err := l.loadShelf(ctx, n); err != nil {
		return err
	}
	return await(ctx, name, func(ctx context.Context) error { return l.readySince(ctx, name, booted) })
}

// readySince looks at the heartbeat too, because a node that was off only
// briefly has never stopped being Ready.
func (l *Lab) readySince(ctx context.Context, name string, since time.Time) error {
	lease, err := l.client.CoordinationV1().Leases(corev1.NamespaceNodeLease).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	if lease.Spec.RenewTime == nil || lease.Spec.RenewTime.Time.Before(since) {
		return errors.New("its kubelet has sent no heartbeat")
	}
	object, err := l.client.CoreV1().Nodes().Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	for _, taint := range object.Spec.Taints {
		if taint.Key == corev1.TaintNodeNotReady || taint.Key == corev1.TaintNodeUnreachable {
			return fmt.Errorf("it has the taint %s", taint.Key)
		}
	}
	for _, c := range object.Status.Conditions {
		if c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue {
			return nil
		}
	}
	return errors.New("it is not Ready")
}

// DeleteNode powers a node off and deletes its Node object, as when a machine
// is lost for good. PowerOn brings it back all the same, with its volumes.
func (l *Lab) DeleteNode(ctx context.Context, name string) error {
	if err := l.PowerOff(name); err != nil {
		return err
	}
	if err := l.client.CoreV1().Nodes().Delete(ctx, name, metav1.DeleteOptions{}); !apierrors.IsNotFound(err) {
		return err
	}
	return nil
}

// Unplug pulls a node's network cable. Its pods go on running.
func (l *Lab) Unplug(name string) error { return l.setPlugged(name, false) }

// Plug undoes Unplug.
func (l *Lab) Plug(name string) error { return l.setPlugged(name, true) }

func (l *Lab) setPlugged(name string, plugged bool) error {
	n, err := l.node(name)
	if err != nil {
		return err
	}
	if !running(name) {
		return fmt.Errorf("node %s is off", name)
	}
	return setCable(n, plugged)
}

// RunNode is the body of `lab node-init`, which only PowerOn starts. It is
// process 1 of the node, so its end is the end of every pod there.
func RunNode(ctx context.Context, name string) error {
	if os.Getpid() != 1 {
		return errors.New("node-init is started by the lab; use power-on")
	}
	s, err := loadState()
	if err != nil {
		return err
	}
	n, err := (&Lab{state: s}).node(name)
	if err != nil {
		return err
	}
	return s.runNode(ctx, n)
}
