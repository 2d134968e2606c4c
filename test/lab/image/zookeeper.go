package image

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/quorate-dev/quorate/test/lab/toolchain"
	"github.com/quorate-dev/quorate/test/lab/workspace"
	"github.com/quorate-dev/quorate/test/lab/zkbin"
)

const javaHome = "opt/java/openjdk"

// ZooKeeperTag names a ZooKeeper version's image as the official one is named.
func ZooKeeperTag(version string) string { return "docker.io/library/zookeeper:" + version }

// ZooKeeper returns the cached archive of one of zkbin.Versions. The image has the
// official one's layout, but not its entry point, and busybox's tools beside bash.
func ZooKeeper(ctx context.Context, version string) (string, error) {
	in, err := zkbin.Fetch(ctx, version, os.Stderr)
	if err != nil {
		return "", err
	}
	home := filepath.Base(in.Home)
	r := recipe{tag: ZooKeeperTag(version), arch: runtime.GOARCH, config: v1.Config{
		Env: []string{
			"PATH=/" + javaHome + "/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/" + home + "/bin",
			"JAVA_HOME=/" + javaHome,
		},
		Cmd:        []string{"zkServer.sh", "start-foreground"},
		WorkingDir: "/" + home,
	}}
	const archive = "image.tar"
	name := fmt.Sprintf("image-zookeeper-%s-%.4x", version, sha256.Sum256(fmt.Append(nil, in, r.config.Env, systemLibraries, systemFiles)))
	dir, err := workspace.Entry(ctx, name, func(dir string) error {
		fmt.Fprintf(os.Stderr, "Building %s in %s, with bash, busybox and the C libraries from Debian %s.\n", r.tag, dir, zkbin.JavaSuite)
		root := filepath.Join(dir, "debian")
		if err := toolchain.UnpackSuite(ctx, zkbin.JavaSuite, root, systemPackages...); err != nil {
			return err
		}
		base, baseErr := system(ctx, root)
		java, javaErr := tree(in.JavaHome, javaHome)
		zookeeper, err := tree(in.Home, home)
		if err := errors.Join(baseErr, javaErr, err); err != nil {
			return err
		}
		r.layers = []layer{base, append(folders("opt", "opt/java"), java...), zookeeper}
		return errors.Join(r.write(filepath.Join(dir, archive)), os.RemoveAll(root))
	})
	if err != nil {
		return "", err
	}
	return filepath.Join(dir, archive), nil
}
