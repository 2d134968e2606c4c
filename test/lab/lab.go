// Package lab runs a real multi-node Kubernetes on one Linux machine, without
// Docker or a registry, and breaks it on request. Every part lives in network
// namespaces that have no route out.
//
// A machine has at most one lab, and it outlives the process that started it:
// any process may Attach to it, and only Down removes it. The package knows
// nothing of the operator beyond how to build its image.
package lab

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/google/renameio/v2"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/quorate-dev/quorate/test/lab/toolchain"
	"github.com/quorate-dev/quorate/test/lab/workspace"
)

// stateDir holds everything of a running lab. Only root can create it, and it
// lies outside the folders that each node covers with its own.
const stateDir = "/var/cache/quorate-lab"

const whyRoot = "to create network namespaces, mounts and cgroups, and to run containerd and the kubelets"

// ErrNotRunning is returned by Attach when there is no complete, live lab.
var ErrNotRunning = errors.New("no lab is running; start one with `go run ./test/lab/cmd/lab up`")

// A Lab is a handle on the running lab. It is safe for concurrent use.
type Lab struct {
	state  state
	config *rest.Config
	client kubernetes.Interface
}

// state is what the lab's processes and later handles need to know.
type state struct {
	Nodes   int
	Domain  string
	Tools   toolchain.Toolchain
	Helper  string // the lab command, which runs the nodes and the host's services
	Cgroups []hierarchy
	Ready   bool
}

func statePath(elem ...string) string {
	return filepath.Join(stateDir, filepath.Join(elem...))
}

func loadState() (state, error) {
	var s state
	text, err := os.ReadFile(statePath("state.json"))
	if err != nil {
		return s, err
	}
	err = json.Unmarshal(text, &s)
	return s, err
}

func (s state) save() error {
	text, err := json.Marshal(s)
	if err != nil {
		return err
	}
	return renameio.WriteFile(statePath("state.json"), text, 0o644)
}

// Supported returns nil if the lab can run here, and otherwise says why not.
func Supported() error {
	return supported(runtime.GOOS, os.Geteuid(), exec.LookPath)
}

func supported(goos string, uid int, lookPath func(string) (string, error)) error {
	if goos != "linux" {
		return fmt.Errorf("the lab needs Linux, and this is %s", goos)
	}
	for _, program := range []string{"apt-get", "dpkg-deb"} {
		if _, err := lookPath(program); err != nil {
			return fmt.Errorf("the lab needs Debian or a system like it, and this one has no %s", program)
		}
	}
	if uid != 0 {
		return errors.New("the lab needs root, " + whyRoot)
	}
	return nil
}

// Attach returns a handle on the running lab, or ErrNotRunning.
func Attach() (*Lab, error) {
	s, err := loadState()
	if errors.Is(err, fs.ErrNotExist) {
		return nil, ErrNotRunning
	}
	if err != nil {
		return nil, err
	}
	if !s.Ready || !running("kube-apiserver") || !running(hostServices) {
		return nil, ErrNotRunning
	}
	l := &Lab{state: s}
	if err := l.connect(); err != nil {
		return nil, err
	}
	return l, nil
}

func (l *Lab) connect() (err error) {
	if l.config, err = clientcmd.BuildConfigFromFlags("", l.Kubeconfig()); err != nil {
		return err
	}
	l.config.QPS = -1
	l.client, err = kubernetes.NewForConfig(l.config)
	return err
}

// Kubeconfig is the path of an administrator's kubeconfig that works from any
// shell on this machine, through loopback.
func (l *Lab) Kubeconfig() string { return statePath("kubeconfig") }

// RESTConfig returns a copy of the administrator's client settings, with no rate limit.
func (l *Lab) RESTConfig() *rest.Config { return rest.CopyConfig(l.config) }

// Client returns an administrator's client.
func (l *Lab) Client() kubernetes.Interface { return l.client }

// Domain is the cluster's DNS domain.
func (l *Lab) Domain() string { return l.state.Domain }

// LogDir is the folder with the log of each of the lab's processes.
func (l *Lab) LogDir() string { return statePath("log") }

// Env returns the variables, as NAME=value, under which kubectl, helm and
// etcdctl are the lab's own and speak to it.
func (l *Lab) Env() []string {
	path := slices.Concat(l.state.Tools.ClientDirs(), filepath.SplitList(os.Getenv("PATH")))
	return []string{"KUBECONFIG=" + l.Kubeconfig(), "PATH=" + strings.Join(path, ":")}
}

// Command prepares a program, the lab's own if it has one of that name, under
// Env. It runs in this machine's network unless it is given to RunInside.
func (l *Lab) Command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, l.state.Tools.Path(program), args...)
	cmd.Env = append(os.Environ(), l.Env()...)
	return cmd
}

// Kubectl runs kubectl and returns its standard output.
func (l *Lab) Kubectl(ctx context.Context, args ...string) (string, error) {
	return workspace.Output(l.Command(ctx, "kubectl", args...))
}

// Helm runs helm and returns its standard output.
func (l *Lab) Helm(ctx context.Context, args ...string) (string, error) {
	return workspace.Output(l.Command(ctx, "helm", args...))
}

// Apply gives YAML manifests to `kubectl apply`.
func (l *Lab) Apply(ctx context.Context, namespace, manifests string) error {
	cmd := l.Command(ctx, "kubectl", "apply", "--namespace", namespace, "--filename", "-")
	cmd.Stdin = strings.NewReader(manifests)
	return workspace.Run(cmd)
}

// RunInside runs a command in the lab's network, where pod and Service IPs are reachable.
// Kubeconfig does not work there, so a KUBECONFIG that names it is replaced.
func (l *Lab) RunInside(cmd *exec.Cmd) error {
	for i, variable := range cmd.Env {
		if variable == "KUBECONFIG="+l.Kubeconfig() {
			cmd.Env[i] = "KUBECONFIG=" + insideKubeconfig
		}
	}
	if err := inNetwork(hub, cmd.Start); err != nil {
		return err
	}
	return cmd.Wait()
}
