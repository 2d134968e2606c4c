// Package etcdbin builds the etcd releases that tools/etcd pins, for this
// machine, and keeps them in the cache folder. It needs neither root nor Linux.
package etcdbin

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/quorate-dev/quorate/test/lab/workspace"
)

// Default is the version that tests use unless they are about versions.
const Default = "3.6.17"

var packages = map[string]string{
	"etcd":    "go.etcd.io/etcd/server/v3",
	"etcdctl": "go.etcd.io/etcd/etcdctl/v3",
	"etcdutl": "go.etcd.io/etcd/etcdutl/v3",
}

// Dir returns the folder that holds static etcd, etcdctl and etcdutl binaries
// of a version such as "3.6.17". The first call for a version builds them,
// which takes a minute or two.
func Dir(ctx context.Context, version string) (string, error) {
	version = strings.TrimPrefix(version, "v")
	root, err := workspace.Root()
	if err != nil {
		return "", err
	}
	module := filepath.Join(root, "tools", "etcd", version)
	pins, err := os.ReadFile(filepath.Join(module, "go.mod"))
	if err != nil {
		return "", fmt.Errorf("etcd %s is not pinned under tools/etcd: %w", version, err)
	}
	name := fmt.Sprintf("etcd-%s-%s-%s-%.4x", version, runtime.GOOS, runtime.GOARCH, sha256.Sum256(pins))
	return workspace.Entry(ctx, name, func(dir string) error {
		for binary, pkg := range packages {
			build := workspace.Go(ctx, module, "build", "-buildvcs=false", "-ldflags=-s -w", "-o", filepath.Join(dir, binary), pkg)
			if err := workspace.Run(build); err != nil {
				return fmt.Errorf("build etcd %s: %w", version, err)
			}
		}
		return nil
	})
}
