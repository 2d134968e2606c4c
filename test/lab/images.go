package lab

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/renameio/v2"
	"golang.org/x/sync/errgroup"

	"github.com/quorate-dev/quorate/test/lab/image"
	"github.com/quorate-dev/quorate/test/lab/workspace"
)

// LoadImage makes an archive in the format of `docker save` available on every
// node. A node that has it is skipped, and one that is off gets it as it boots.
func (l *Lab) LoadImage(ctx context.Context, archive string) error {
	if err := shelve(archive); err != nil {
		return err
	}
	g, ctx := errgroup.WithContext(ctx)
	for n := node(1); int(n) <= l.state.Nodes; n++ {
		if running(n.name()) {
			g.Go(func() error { return l.loadShelf(ctx, n) })
		}
	}
	return g.Wait()
}

// LoadEtcd loads image.EtcdTag(version), building it if need be. A new lab has etcdbin.Default.
func (l *Lab) LoadEtcd(ctx context.Context, version string) error {
	archive, err := image.Etcd(ctx, version)
	if err != nil {
		return err
	}
	return l.LoadImage(ctx, archive)
}

// LoadDebianEtcd loads image.DebianEtcdTag, building it if need be.
func (l *Lab) LoadDebianEtcd(ctx context.Context) error {
	archive, err := image.DebianEtcd(ctx)
	if err != nil {
		return err
	}
	return l.LoadImage(ctx, archive)
}

// LoadZooKeeper loads image.ZooKeeperTag(version), building it if need be. A new lab has none.
func (l *Lab) LoadZooKeeper(ctx context.Context, version string) error {
	archive, err := image.ZooKeeper(ctx, version)
	if err != nil {
		return err
	}
	return l.LoadImage(ctx, archive)
}

// LoadProduct builds the operator and the agent from the checkout, and loads
// them as variant.Ref().
func (l *Lab) LoadProduct(ctx context.Context, variant image.Variant) error {
	archive := statePath("etc", "product-"+string(variant)+".tar")
	if err := image.Product(ctx, variant, archive); err != nil {
		return err
	}
	return l.LoadImage(ctx, archive)
}

// identify returns a key for an archive's tags and another for its contents.
func identify(archive string) (tags, contents string, err error) {
	manifest, err := tarball.LoadManifest(func() (io.ReadCloser, error) { return os.Open(archive) })
	if err != nil {
		return "", "", fmt.Errorf("%s is not an image archive: %w", archive, err)
	}
	var names, configs []string
	for _, img := range manifest {
		names, configs = append(names, img.RepoTags...), append(configs, img.Config)
	}
	if len(names) == 0 {
		return "", "", fmt.Errorf("%s has no tagged image", archive)
	}
	// An image's config is named by its digest, which covers the layers.
	return fmt.Sprintf("%.8x", sha256.Sum256(fmt.Append(nil, names))), fmt.Sprint(configs), nil
}

// shelve keeps a copy of an archive, in place of any with the same tags.
func shelve(archive string) error {
	tags, contents, err := identify(archive)
	if err != nil {
		return err
	}
	shelved := statePath("images", tags+".tar")
	if _, old, err := identify(shelved); err == nil && old == contents {
		return nil
	}
	data, err := os.ReadFile(archive)
	if err != nil {
		return err
	}
	return renameio.WriteFile(shelved, data, 0o644)
}

// loadShelf imports the shelved archives that a node lacks.
func (l *Lab) loadShelf(ctx context.Context, n node) error {
	unlock, err := workspace.Lock(ctx, n.path("loaded.lock"))
	if err != nil {
		return err
	}
	defer unlock()
	archives, err := filepath.Glob(statePath("images", "*.tar"))
	if err != nil {
		return err
	}
	for _, archive := range archives {
		tags, contents, err := identify(archive)
		if err != nil {
			return err
		}
		receipt := n.path("loaded", tags)
		if loaded, _ := os.ReadFile(receipt); string(loaded) == contents {
			continue
		}
		if err := workspace.Run(l.Command(ctx, "ctr", "--address", n.socket(), "--namespace", "k8s.io", "images", "import", archive)); err != nil {
			return err
		}
		if err := os.WriteFile(receipt, []byte(contents), 0o644); err != nil {
			return err
		}
	}
	return nil
}
