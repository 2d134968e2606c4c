package image

import (
	"context"
	"path/filepath"
	"runtime"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/quorate-dev/quorate/test/lab/etcdbin"
	"github.com/quorate-dev/quorate/test/lab/workspace"
)

const (
	// BusyboxTag names an image with a shell, for test pods.
	BusyboxTag = "lab.invalid/busybox:1"
	// PauseTag names the image of every pod's sandbox.
	PauseTag = "lab.invalid/pause:1"
)

// EtcdTag names an etcd version's image as upstream does.
func EtcdTag(version string) string {
	return "gcr.io/etcd-development/etcd:v" + strings.TrimPrefix(version, "v")
}

// Etcd returns the cached archive of a pinned etcd version. The image has
// upstream's layout: three static binaries in /usr/local/bin, and no shell.
func Etcd(ctx context.Context, version string) (string, error) {
	binaries, err := etcdbin.Dir(ctx, version)
	if err != nil {
		return "", err
	}
	files := layer{{path: "tmp", mode: 0o1777}}
	for _, dir := range []string{"usr", "usr/local", "usr/local/bin", "var", "var/etcd", "var/lib", "var/lib/etcd"} {
		files = append(files, entry{path: dir, mode: 0o755})
	}
	for _, binary := range []string{"etcd", "etcdctl", "etcdutl"} {
		files = append(files, entry{path: "usr/local/bin/" + binary, mode: 0o755, source: filepath.Join(binaries, binary)})
	}
	r := recipe{tag: EtcdTag(version), arch: runtime.GOARCH, layers: []layer{files}, config: v1.Config{
		Env:        []string{"PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"},
		Cmd:        []string{"/usr/local/bin/etcd"},
		WorkingDir: "/var/lib/etcd",
	}}
	const archive = "image.tar"
	dir, err := workspace.Entry(ctx, "image-"+filepath.Base(binaries), func(dir string) error {
		return r.write(filepath.Join(dir, archive))
	})
	if err != nil {
		return "", err
	}
	return filepath.Join(dir, archive), nil
}

// Busybox writes the BusyboxTag and PauseTag images into dir, from a static
// busybox binary, and returns the archives.
func Busybox(ctx context.Context, binary, dir string) ([]string, error) {
	applets, err := appletLinks(ctx, binary, "bin")
	if err != nil {
		return nil, err
	}
	files := layer{{path: "tmp", mode: 0o1777}, {path: "bin", mode: 0o755}, {path: "bin/busybox", mode: 0o755, source: binary}}
	files = append(files, applets...)
	shell := recipe{tag: BusyboxTag, arch: runtime.GOARCH, layers: []layer{files},
		config: v1.Config{Env: []string{"PATH=/bin"}, Cmd: []string{"sh"}}}
	pause := recipe{tag: PauseTag, arch: runtime.GOARCH, layers: []layer{files},
		config: v1.Config{Entrypoint: []string{"/bin/sleep", "2147483647"}, User: "65535:65535"}}
	archives := []string{filepath.Join(dir, "busybox.tar"), filepath.Join(dir, "pause.tar")}
	for i, r := range []recipe{shell, pause} {
		if err := r.write(archives[i]); err != nil {
			return nil, err
		}
	}
	return archives, nil
}
