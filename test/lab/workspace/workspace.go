// Package workspace locates the checkout and the cache folder, and fills
// entries of that cache exactly once, however many processes ask at a time.
// It uses only the standard library and needs no privileges.
package workspace

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// Module is the path of the checkout's root module.
const Module = "github.com/quorate-dev/quorate"

// Root returns the top of the checkout that holds the working directory.
func Root() (string, error) {
	start, err := os.Getwd()
	if err != nil {
		return "", err
	}
	for dir := start; ; dir = filepath.Dir(dir) {
		mod, err := os.ReadFile(filepath.Join(dir, "go.mod"))
		if err == nil && slices.Contains(strings.Split(string(mod), "\n"), "module "+Module) {
			return dir, nil
		}
		if dir == filepath.Dir(dir) {
			return "", fmt.Errorf("%s is not inside a checkout of %s", start, Module)
		}
	}
}

// Cache returns the folder that keeps downloads and builds between runs:
// $QUORATE_CACHE, or quorate in the user's cache folder.
func Cache() (string, error) {
	if dir := os.Getenv("QUORATE_CACHE"); dir != "" {
		return filepath.Abs(dir)
	}
	dir, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("no cache folder; set QUORATE_CACHE: %w", err)
	}
	return filepath.Join(dir, "quorate"), nil
}

// completeMarker is written last, so an entry left by a killed run lacks it.
const completeMarker = ".complete"

// Has reports whether the named cache entry is complete.
func Has(name string) bool {
	cache, err := Cache()
	if err != nil {
		return false
	}
	_, err = os.Stat(filepath.Join(cache, name, completeMarker))
	return err == nil
}

// Entry returns the folder of the named cache entry. If the entry is not
// complete, fill is first called on the emptied folder.
func Entry(ctx context.Context, name string, fill func(dir string) error) (string, error) {
	cache, err := Cache()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(cache, name)
	unlock, err := Lock(ctx, dir+".lock")
	if err != nil {
		return "", err
	}
	defer unlock()
	if Has(name) {
		return dir, nil
	}
	if err := errors.Join(os.RemoveAll(dir), os.MkdirAll(dir, 0o755)); err != nil {
		return "", err
	}
	if err := fill(dir); err != nil {
		return "", err
	}
	return dir, os.WriteFile(filepath.Join(dir, completeMarker), nil, 0o644)
}

// Lock waits for an exclusive lock on a file, which it creates if need be.
// The lock also ends with the process.
func Lock(ctx context.Context, path string) (unlock func(), err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, err
	}
	f, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o644)
	if err != nil {
		return nil, err
	}
	unlock = func() { _ = f.Close() }
	for {
		err := syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		if err == nil {
			return unlock, nil
		}
		if !errors.Is(err, syscall.EWOULDBLOCK) {
			unlock()
			return nil, fmt.Errorf("lock %s: %w", path, err)
		}
		select {
		case <-ctx.Done():
			unlock()
			return nil, fmt.Errorf("wait for the lock on %s: %w", path, ctx.Err())
		case <-time.After(50 * time.Millisecond):
		}
	}
}

// Go returns a go command that runs in dir. Every build goes through it, with
// cgo off, so that binaries are static and all builds share one build cache.
func Go(ctx context.Context, dir string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Dir = dir
	cmd.Env = append(cmd.Environ(), "CGO_ENABLED=0", "GOWORK=off")
	return cmd
}

// Output runs a command and returns its standard output. An error names the
// command and quotes its standard error.
func Output(cmd *exec.Cmd) (string, error) {
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); err != nil {
		return stdout.String(), fmt.Errorf("%s: %w: %s", strings.Join(cmd.Args, " "), err, bytes.TrimSpace(stderr.Bytes()))
	}
	return stdout.String(), nil
}

// Run is Output for a command whose standard output is of no interest.
func Run(cmd *exec.Cmd) error {
	_, err := Output(cmd)
	return err
}
