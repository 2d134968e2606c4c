package lab

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/quorate-dev/quorate/test/lab/workspace"
)

// lockFile keeps Up and Down of different processes apart.
const lockFile = "/run/quorate-lab.lock"

// Down removes the lab, or whatever a killed run left of one: processes,
// network namespaces, mounts, cgroups and state. The cache folder stays.
func Down(ctx context.Context) error {
	if err := Supported(); err != nil {
		if _, statErr := os.Stat(stateDir); errors.Is(statErr, fs.ErrNotExist) {
			return nil
		}
		return err
	}
	unlock, err := workspace.Lock(ctx, lockFile)
	if err != nil {
		return err
	}
	defer unlock()
	return remove()
}

// remove deletes the state last, so that it can be run again after a failure.
func remove() error {
	processes, err := filepath.Glob(statePath("pid", "*"))
	if err != nil {
		return err
	}
	var errs []error
	for _, process := range processes {
		errs = append(errs, kill(filepath.Base(process)))
	}
	if s, err := loadState(); err == nil {
		for _, h := range s.Cgroups {
			errs = append(errs, removeCgroup(h.Dir))
		}
	}
	errs = append(errs, deleteNetwork(hub), unmount(statePath("volumes")))
	for n := node(1); n <= maxNodes; n++ {
		errs = append(errs, deleteNetwork(n.name()))
	}
	if err := errors.Join(errs...); err != nil {
		return err
	}
	return os.RemoveAll(stateDir)
}
