// Package zkbin puts ZooKeeper releases, and a Java runtime for them, together
// from Debian's packages, and keeps them in the cache folder. It needs apt, but
// neither root nor a Java of the system's.
package zkbin

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/quorate-dev/quorate/test/lab/workspace"
)

// Default is the version that tests use unless they are about versions.
const Default = "3.9.3"

// Versions are the releases that can be had.
var Versions = []string{"3.8.0", "3.9.3"}

// Installation says where a release is.
type Installation struct {
	// Home is laid out as Apache's archive is, with bin, conf and lib.
	Home string
	// JavaHome is the runtime, which all releases share.
	JavaHome string
}

// Path returns the folders, joined as in PATH, that hold java and a version's
// zkServer.sh and zkCli.sh.
func Path(ctx context.Context, version string) (string, error) {
	in, err := Fetch(ctx, version, os.Stderr)
	if err != nil {
		return "", err
	}
	return filepath.Join(in.JavaHome, "bin") + string(os.PathListSeparator) + filepath.Join(in.Home, "bin"), nil
}

// Fetch gets what the cache lacks of a version, after listing it on out.
func Fetch(ctx context.Context, version string, out io.Writer) (Installation, error) {
	r, ok := releases[version]
	if !ok {
		return Installation{}, fmt.Errorf("no ZooKeeper %s can be had; there are %s", version, strings.Join(Versions, " and "))
	}
	cache, err := workspace.Cache()
	if err != nil {
		return Installation{}, err
	}
	java := entryName("java-"+javaVersion, JavaSuite, javaModules)
	zookeeper := entryName("zookeeper-"+version, r, packages, jars, environment, logbackConfig)
	if !workspace.Has(java) || !workspace.Has(zookeeper) {
		fmt.Fprintf(out, "The lab installs nothing system-wide. Once, it puts into %s, from this system's mirror of Debian:\n", cache)
		fmt.Fprintf(out, "  - ZooKeeper %s and its libraries, from %s\n", version, r.suite)
		fmt.Fprintf(out, "  - a runtime cut from OpenJDK %s, from %s\n", javaVersion, JavaSuite)
	}

	in := Installation{
		Home:     filepath.Join(cache, zookeeper, "apache-zookeeper-"+version+"-bin"),
		JavaHome: filepath.Join(cache, java, "openjdk"),
	}
	g, ctx := errgroup.WithContext(ctx)
	g.Go(func() error {
		_, err := workspace.Entry(ctx, java, func(string) error { return linkJava(ctx, in.JavaHome) })
		return err
	})
	g.Go(func() error {
		_, err := workspace.Entry(ctx, zookeeper, func(string) error { return r.assemble(ctx, version, in.Home) })
		return err
	})
	if err := g.Wait(); err != nil {
		return Installation{}, fmt.Errorf("fetch ZooKeeper %s: %w", version, err)
	}
	return in, nil
}

// entryName changes with the recipe, so that a cache never serves an old one.
func entryName(name string, recipe ...any) string {
	return fmt.Sprintf("%s-%s-%.4x", name, runtime.GOARCH, sha256.Sum256(fmt.Append(nil, recipe...)))
}
