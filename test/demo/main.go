// Command demo shows a repair from start to finish: it starts the lab, installs
// the chart, creates a cluster, writes to it, destroys a member's disk, and
// checks the rebuilt member key by key. It leaves everything running, and can
// be run again on what it left.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"time"

	"github.com/quorate-dev/quorate/test/lab"
	"github.com/quorate-dev/quorate/test/lab/image"
	"github.com/quorate-dev/quorate/test/lab/workspace"
	"github.com/quorate-dev/quorate/test/rig"
)

const (
	manifest = "examples/minimal.yaml"
	members  = 3
)

// demo is what one step leaves for the next.
type demo struct {
	rig     *rig.Rig
	cluster *rig.Cluster
	keys    keys
	victim  string
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx)
	stop()
	if err != nil {
		fmt.Fprintf(os.Stderr, "\ndemo: %v\n\n`make down` removes whatever was started.\n", err)
		os.Exit(1)
	}
}

func run(ctx context.Context) error {
	var d demo
	for i, step := range []struct {
		title string
		do    func(context.Context) error
	}{
		{"Start a local Kubernetes", d.startLab},
		{"Build the operator and install its chart", d.install},
		{"Apply " + manifest, d.create},
		{"Write through the client Service", d.write},
		{"Destroy the leader's disk", d.destroy},
		{"Check the rebuilt member", d.check},
	} {
		fmt.Printf("\n%d. %s\n", i+1, step.title)
		if err := step.do(ctx); err != nil {
			return err
		}
	}
	fmt.Printf(`
It is all still running. To look around:

   export KUBECONFIG=%s PATH=%s:$PATH
   kubectl get etcdclusters,pods
   kubectl exec %s -- etcdctl member list
   kubectl scale etcdcluster/%s --replicas=5

To remove it: make down
`, d.rig.Kubeconfig(), filepath.Dir(d.rig.Command(ctx, "kubectl").Path), rig.PodName(d.victim), d.cluster.Name)
	return nil
}

// say prints a step's result, indented.
func say(format string, args ...any) {
	for line := range strings.Lines(fmt.Sprintf(format, args...)) {
		fmt.Println("   " + strings.TrimRight(line, "\n"))
	}
}

func since(start time.Time) string { return fmt.Sprintf("%.1f s", time.Since(start).Seconds()) }

func (d *demo) startLab(ctx context.Context) (err error) {
	if d.rig, err = rig.Up(ctx, lab.Options{Out: os.Stdout}); err != nil {
		return err
	}
	say("nodes %s are up", strings.Join(d.rig.Nodes(), ", "))
	return nil
}

func (d *demo) install(ctx context.Context) error {
	operator := d.rig.Operator()
	if err := operator.Install(ctx, image.Dev, nil); err != nil {
		return err
	}
	say("it runs in the namespace %s", operator.Namespace)
	return nil
}

func (d *demo) create(ctx context.Context) error {
	root, err := workspace.Root()
	if err != nil {
		return err
	}
	d.cluster = d.rig.Cluster(rig.Etcd, "default", "main")
	if _, err := d.rig.Kubectl(ctx, "apply", "--namespace", d.cluster.Namespace, "--filename", filepath.Join(root, manifest)); err != nil {
		return err
	}
	// Since an earlier run, someone may have left it in no state to lose a disk.
	if err := d.cluster.Update(ctx, rig.Replicas(members), func(s rig.Spec) { s.Paused = false }); err != nil {
		return err
	}
	if _, err := d.cluster.Verify(ctx); err != nil {
		return err
	}
	return d.show(ctx)
}

func (d *demo) show(ctx context.Context) error {
	table, err := d.rig.Kubectl(ctx, "get", "etcdcluster", d.cluster.Name, "--namespace", d.cluster.Namespace)
	say("%s", table)
	return err
}
