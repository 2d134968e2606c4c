package lab

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/quorate-dev/quorate/test/lab/provisioner"
)

// VolumeDir returns the folder behind a bound claim. The pod sees a change to
// it at once, and it can be reached while the node is off.
func (l *Lab) VolumeDir(ctx context.Context, namespace, claim string) (string, error) {
	pvc, err := l.client.CoreV1().PersistentVolumeClaims(namespace).Get(ctx, claim, metav1.GetOptions{})
	if err != nil {
		return "", err
	}
	if pvc.Spec.VolumeName == "" {
		return "", fmt.Errorf("claim %s/%s has no volume yet", namespace, claim)
	}
	return statePath("volumes", pvc.Spec.VolumeName), nil
}

// ReserveVolume makes a volume on a node for the next claim of a given name, and
// returns its folder, so that a pod can be handed a volume that is not empty.
func (l *Lab) ReserveVolume(ctx context.Context, namespace, claim, node string) (string, error) {
	return provisioner.Reserve(ctx, l.client, statePath("volumes"), namespace, claim, node)
}

// A Process runs in a pod, and is seen from outside it: even a container's
// process 1 cannot ignore SIGKILL or SIGSTOP from here.
type Process struct {
	// PID is its ID on this machine.
	PID int
}

// Process finds the one process in a pod's containers that was started as
// program, such as "etcd". Having none, or several, is an error.
func (l *Lab) Process(ctx context.Context, namespace, pod, program string) (Process, error) {
	object, err := l.client.CoreV1().Pods(namespace).Get(ctx, pod, metav1.GetOptions{})
	if err != nil {
		return Process{}, err
	}
	var containers []string
	for _, status := range slices.Concat(object.Status.InitContainerStatuses, object.Status.ContainerStatuses) {
		containers = append(containers, strings.TrimPrefix(status.ContainerID, "containerd://"))
	}
	var found []Process
	for _, p := range processesIn(filepath.Join(l.state.Cgroups[0].Dir, object.Spec.NodeName), containers) {
		if p.program() == program {
			found = append(found, p)
		}
	}
	if len(found) != 1 {
		return Process{}, fmt.Errorf("pod %s/%s runs %d processes named %s, not one", namespace, pod, len(found), program)
	}
	return found[0], nil
}

// processesIn lists the processes of the cgroups below root that have one of the names.
func processesIn(root string, names []string) []Process {
	var found []Process
	// Cgroups come and go during the walk; one that has gone holds no process.
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && slices.Contains(names, entry.Name()) {
			pids, _ := os.ReadFile(filepath.Join(path, "cgroup.procs"))
			for field := range strings.FieldsSeq(string(pids)) {
				if pid, err := strconv.Atoi(field); err == nil && pid > 0 {
					found = append(found, Process{PID: pid})
				}
			}
		}
		return nil
	})
	return found
}

func (p Process) program() string {
	arguments, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", p.PID))
	first, _, _ := strings.Cut(string(arguments), "\x00")
	return filepath.Base(first)
}

// Signal sends a signal such as SIGKILL, SIGSTOP or SIGCONT.
func (p Process) Signal(signal syscall.Signal) error {
	// To the kernel, these would mean whole groups of processes.
	if p.PID <= 0 {
		return fmt.Errorf("no process has the ID %d", p.PID)
	}
	return syscall.Kill(p.PID, signal)
}

// RSS returns the process's resident memory in bytes.
func (p Process) RSS() (int64, error) {
	statm, err := os.ReadFile(fmt.Sprintf("/proc/%d/statm", p.PID))
	if err != nil {
		return 0, err
	}
	var size, resident int64
	if _, err := fmt.Sscan(string(statm), &size, &resident); err != nil {
		return 0, err
	}
	return resident * int64(os.Getpagesize()), nil
}
