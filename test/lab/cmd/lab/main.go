// Command lab starts, breaks and removes the local Kubernetes. See docs/lab.md.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/quorate-dev/quorate/test/lab"
	"github.com/quorate-dev/quorate/test/lab/image"
	"github.com/quorate-dev/quorate/test/lab/zkbin"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := root().ExecuteContext(ctx)
	stop()
	if code := exitCodeError(0); errors.As(err, &code) {
		os.Exit(int(code))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "lab:", err)
		os.Exit(1)
	}
}

// exitCodeError is the failure of a program that has already explained itself.
type exitCodeError int

func (c exitCodeError) Error() string { return fmt.Sprintf("exit status %d", int(c)) }

func root() *cobra.Command {
	cmd := &cobra.Command{Use: "lab", Short: "A real Kubernetes on this machine, for tests", SilenceUsage: true, SilenceErrors: true}
	cmd.CompletionOptions.DisableDefaultCmd = true
	cmd.AddCommand(
		up(),
		command("down", "Remove the lab, or what a killed run left of it", func(ctx context.Context, _ []string) error { return lab.Down(ctx) }),
		command("supported", "Fail, with the reason, if the lab cannot run here", func(context.Context, []string) error { return lab.Supported() }),
		attached("status", "Show the nodes and where things are", status),
		attached("env", "Print shell exports for kubectl, helm and etcdctl", env),
		program("kubectl", "Run kubectl against the lab"),
		program("helm", "Run helm against the lab"),
		run(),
		attached("load ARCHIVE", "Load an image archive on every node",
			func(ctx context.Context, l *lab.Lab, args []string) error { return l.LoadImage(ctx, args[0]) }),
		attached("load-etcd VERSION", "Build and load an etcd version that tools/etcd pins",
			func(ctx context.Context, l *lab.Lab, args []string) error { return l.LoadEtcd(ctx, args[0]) }),
		attached("load-zookeeper VERSION", "Build and load ZooKeeper "+strings.Join(zkbin.Versions, " or "),
			func(ctx context.Context, l *lab.Lab, args []string) error { return l.LoadZooKeeper(ctx, args[0]) }),
		attached("load-product", "Build and load "+image.Dev.Ref(),
			func(ctx context.Context, l *lab.Lab, _ []string) error { return l.LoadProduct(ctx, image.Dev) }),
		attached("power-off NODE", "End every process of a node at once",
			func(_ context.Context, l *lab.Lab, args []string) error { return l.PowerOff(args[0]) }),
		attached("power-on NODE", "Boot a node that is off or deleted",
			func(ctx context.Context, l *lab.Lab, args []string) error { return l.PowerOn(ctx, args[0]) }),
		attached("delete-node NODE", "Power a node off and delete its Node object",
			func(ctx context.Context, l *lab.Lab, args []string) error { return l.DeleteNode(ctx, args[0]) }),
		attached("unplug NODE", "Pull a node's network cable",
			func(_ context.Context, l *lab.Lab, args []string) error { return l.Unplug(args[0]) }),
		attached("plug NODE", "Put a node's network cable back",
			func(_ context.Context, l *lab.Lab, args []string) error { return l.Plug(args[0]) }),
		attached("volume NAMESPACE CLAIM", "Print the folder behind a claim", volume),
		attached("dns SECONDS|stop", "Restart DNS with a cache of that many seconds, or stop it", dns),
		hidden(command("host-services", "", func(ctx context.Context, _ []string) error { return lab.RunHostServices(ctx) })),
		hidden(command("node-init NODE", "", func(ctx context.Context, args []string) error { return lab.RunNode(ctx, args[0]) })),
	)
	return cmd
}

// command takes exactly the arguments that its usage names.
func command(use, short string, do func(context.Context, []string) error) *cobra.Command {
	return &cobra.Command{
		Use: use, Short: short, Args: cobra.ExactArgs(strings.Count(use, " ")),
		RunE: func(cmd *cobra.Command, args []string) error { return do(cmd.Context(), args) },
	}
}

// attached is a command on the running lab.
func attached(use, short string, do func(context.Context, *lab.Lab, []string) error) *cobra.Command {
	return command(use, short, func(ctx context.Context, args []string) error {
		l, err := lab.Attach()
		if err != nil {
			return err
		}
		return do(ctx, l, args)
	})
}

func hidden(cmd *cobra.Command) *cobra.Command {
	cmd.Hidden = true
	return cmd
}

func up() *cobra.Command {
	var options lab.Options
	cmd := command("up", "Start the lab, unless it is running", func(ctx context.Context, _ []string) error {
		l, err := lab.Up(ctx, options)
		if err != nil {
			return err
		}
		return status(ctx, l, nil)
	})
	cmd.Flags().IntVar(&options.Nodes, "nodes", 0, "number of nodes (default 3)")
	cmd.Flags().StringVar(&options.Domain, "domain", "", "the cluster's DNS domain (default cluster.local)")
	return cmd
}

func status(ctx context.Context, l *lab.Lab, _ []string) error {
	nodes, err := l.Kubectl(ctx, "get", "nodes")
	if err != nil {
		return err
	}
	fmt.Print(nodes)
	for _, node := range l.Nodes() {
		if !l.PoweredOn(node) {
			fmt.Println(node, "is powered off")
		}
	}
	fmt.Printf("\ndomain      %s\nkubeconfig  %s\nlogs        %s\n", l.Domain(), l.Kubeconfig(), l.LogDir())
	return nil
}

func env(_ context.Context, l *lab.Lab, _ []string) error {
	for _, variable := range l.Env() {
		name, value, _ := strings.Cut(variable, "=")
		fmt.Printf("export %s='%s'\n", name, strings.ReplaceAll(value, "'", `'\''`))
	}
	return nil
}

func volume(ctx context.Context, l *lab.Lab, args []string) error {
	dir, err := l.VolumeDir(ctx, args[0], args[1])
	if err == nil {
		fmt.Println(dir)
	}
	return err
}

func dns(ctx context.Context, l *lab.Lab, args []string) error {
	if args[0] == "stop" {
		return l.StopDNS()
	}
	seconds, err := strconv.Atoi(args[0])
	if err != nil {
		return fmt.Errorf("want a number of seconds or \"stop\", got %q", args[0])
	}
	return l.StartDNS(ctx, time.Duration(seconds)*time.Second)
}

func program(name, short string) *cobra.Command {
	cmd := attached(name+" ARGS...", short, func(ctx context.Context, l *lab.Lab, args []string) error {
		return foreground(l.Command(ctx, name, args...), (*exec.Cmd).Run)
	})
	cmd.Args, cmd.DisableFlagParsing = cobra.ArbitraryArgs, true
	return cmd
}

func run() *cobra.Command {
	cmd := attached("run COMMAND...", "Run a command where pod and Service IPs are reachable", func(ctx context.Context, l *lab.Lab, args []string) error {
		return foreground(l.Command(ctx, args[0], args[1:]...), l.RunInside)
	})
	cmd.Args, cmd.DisableFlagParsing = cobra.MinimumNArgs(1), true
	return cmd
}

// foreground gives a program this terminal, and passes on its exit code.
func foreground(cmd *exec.Cmd, run func(*exec.Cmd) error) error {
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	err := run(cmd)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exitCodeError(max(exit.ExitCode(), 1))
	}
	return err
}
