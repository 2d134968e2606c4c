package lab

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

const (
	cgroupRoot = "/sys/fs/cgroup"
	cgroupName = "quorate-lab"
)

// A hierarchy is the lab's cgroup in one of the machine's cgroup trees. Each
// node has a child of it.
type hierarchy struct {
	// Controllers is a cgroup v1 list such as "cpu,cpuacct", or empty for v2.
	Controllers string
	Dir         string
}

func (h hierarchy) unified() bool { return h.Controllers == "" }

// findHierarchies places the lab below the caller's cgroups, and so under
// their limits. cgroup v2 allows that only at the top.
func findHierarchies() ([]hierarchy, error) {
	if _, err := os.Stat(filepath.Join(cgroupRoot, "cgroup.controllers")); err == nil {
		return []hierarchy{{Dir: filepath.Join(cgroupRoot, cgroupName)}}, nil
	}
	own, err := os.ReadFile("/proc/self/cgroup")
	if err != nil {
		return nil, err
	}
	var found []hierarchy
	for line := range strings.FieldsSeq(string(own)) {
		fields := strings.SplitN(line, ":", 3)
		if len(fields) != 3 || fields[1] == "" || strings.HasPrefix(fields[1], "name=") {
			continue
		}
		// In a container, the caller's cgroup may itself be the top of the tree.
		top := filepath.Join(cgroupRoot, fields[1])
		for _, parent := range []string{filepath.Join(top, fields[2]), top} {
			if _, err := os.Stat(parent); err == nil {
				found = append(found, hierarchy{Controllers: fields[1], Dir: filepath.Join(parent, cgroupName)})
				break
			}
		}
	}
	if len(found) == 0 {
		return nil, fmt.Errorf("the lab needs cgroups, and none are mounted at %s", cgroupRoot)
	}
	return found, nil
}

// join creates the lab's cgroup and moves this process into a child of it.
func (h hierarchy) join(child string) error {
	if err := h.create(h.Dir); err != nil {
		return err
	}
	if h.unified() {
		if err := errors.Join(delegate(filepath.Dir(h.Dir)), delegate(h.Dir)); err != nil {
			return err
		}
	}
	if err := h.weigh(); err != nil {
		return err
	}
	return h.joinLeaf(child)
}

// weigh lets the nodes compete for the processor as eight programs. By default
// they would all count as one, and starve beside a build.
func (h hierarchy) weigh() error {
	for file, weight := range map[string]string{"cpu.shares": "8192", "cpu.weight": "800"} {
		path := filepath.Join(h.Dir, file)
		if _, err := os.Stat(path); err == nil {
			return os.WriteFile(path, []byte(weight), 0o644)
		}
	}
	return nil
}

func (h hierarchy) joinLeaf(child string) error {
	dir := filepath.Join(h.Dir, child)
	if err := h.create(dir); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, "cgroup.procs"), []byte("0"), 0o644)
}

func (h hierarchy) create(dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil || h.Controllers != "cpuset" {
		return err
	}
	// A new v1 cpuset is empty, and takes no process until it is filled.
	for _, file := range []string{"cpuset.cpus", "cpuset.mems"} {
		inherited, err := os.ReadFile(filepath.Join(filepath.Dir(dir), file))
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(dir, file), inherited, 0o644); err != nil {
			return err
		}
	}
	return nil
}

// delegate hands all of a v2 cgroup's controllers to its children.
func delegate(dir string) error {
	available, err := os.ReadFile(filepath.Join(dir, "cgroup.controllers"))
	if err != nil {
		return err
	}
	var enable []byte
	for controller := range strings.FieldsSeq(string(available)) {
		enable = fmt.Appendf(enable, "+%s ", controller)
	}
	return os.WriteFile(filepath.Join(dir, "cgroup.subtree_control"), enable, 0o644)
}

// removeCgroup removes a tree of cgroups whose processes have been killed.
func removeCgroup(dir string) error {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if entry.IsDir() {
			if err := removeCgroup(filepath.Join(dir, entry.Name())); err != nil {
				return err
			}
		}
	}
	for deadline := time.Now().Add(10 * time.Second); ; time.Sleep(20 * time.Millisecond) {
		if err := os.Remove(dir); !errors.Is(err, syscall.EBUSY) || time.Now().After(deadline) {
			return err
		}
	}
}
