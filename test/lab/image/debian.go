package image

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/quorate-dev/quorate/test/lab/toolchain"
	"github.com/quorate-dev/quorate/test/lab/workspace"
)

// DebianEtcdTag names an image with etcd 3.4, which Quorate can only copy from.
const DebianEtcdTag = "lab.invalid/etcd:3.4"

// DebianEtcd returns the cached archive of that image, whose etcd is from Debian 12.
func DebianEtcd(ctx context.Context) (string, error) {
	const archive = "image.tar"
	dir, err := workspace.Entry(ctx, "image-debian-etcd-"+runtime.GOARCH, func(dir string) error {
		root := filepath.Join(dir, "debian")
		if err := toolchain.UnpackSuite(ctx, "bookworm", root, append([]string{"etcd-server"}, systemPackages...)...); err != nil {
			return err
		}
		files, err := system(ctx, root)
		if err != nil {
			return err
		}
		files = append(files, entry{path: "usr/bin/etcd", mode: 0o755, source: filepath.Join(root, "usr/bin/etcd")})
		r := recipe{tag: DebianEtcdTag, arch: runtime.GOARCH, layers: []layer{files}, config: v1.Config{
			// Debian's build asks to be told that it may run on another architecture than amd64.
			Env: []string{"PATH=/usr/bin", "ETCD_UNSUPPORTED_ARCH=" + runtime.GOARCH}, Cmd: []string{"etcd"},
		}}
		return errors.Join(r.write(filepath.Join(dir, archive)), os.RemoveAll(root))
	})
	return filepath.Join(dir, archive), err
}
