package toolchain

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sync/errgroup"
)

// sites are the addresses under which the makers publish their releases.
type sites struct{ kubernetes, coreDNS, helm string }

var makers = sites{
	kubernetes: "https://dl.k8s.io/release",
	coreDNS:    "https://github.com/coredns/coredns/releases/download",
	helm:       "https://get.helm.sh",
}

// A release is one program as its maker publishes it.
type release struct {
	program string
	url     string
	// checksumSuffix turns url into that of the published SHA-256.
	checksumSuffix string
	// member is the program's path in a gzipped tar, or empty for a bare binary.
	member string
}

func (s sites) releases(arch string) []release {
	all := []release{
		{"coredns", fmt.Sprintf("%s/v%s/coredns_%[2]s_linux_%s.tgz", s.coreDNS, coreDNSVersion, arch), ".sha256", "coredns"},
		{"helm", fmt.Sprintf("%s/helm-v%s-linux-%s.tar.gz", s.helm, helmVersion, arch), ".sha256sum", "linux-" + arch + "/helm"},
	}
	for _, program := range []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler", "kube-proxy", "kubelet", "kubectl"} {
		all = append(all, release{program, fmt.Sprintf("%s/v%s/bin/linux/%s/%s", s.kubernetes, kubernetesVersion, arch, program), ".sha256", ""})
	}
	return all
}

// download puts each release's program into dir.
func download(ctx context.Context, releases []release, dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	g, ctx := errgroup.WithContext(ctx)
	g.SetLimit(3)
	for _, r := range releases {
		g.Go(func() error {
			program, err := r.fetch(ctx)
			if err != nil {
				return fmt.Errorf("download %s: %w", r.program, err)
			}
			return os.WriteFile(filepath.Join(dir, r.program), program, 0o755)
		})
	}
	return g.Wait()
}

func (r release) fetch(ctx context.Context) ([]byte, error) {
	published, err := get(ctx, r.url+r.checksumSuffix)
	if err != nil {
		return nil, err
	}
	body, err := get(ctx, r.url)
	if err != nil {
		return nil, err
	}
	// Some makers follow the checksum with the file's name.
	want, _, _ := strings.Cut(strings.TrimSpace(string(published)), " ")
	if got := fmt.Sprintf("%x", sha256.Sum256(body)); got != want {
		return nil, fmt.Errorf("%s has checksum %s, but its maker published %.64q", r.url, got, want)
	}
	if r.member == "" {
		return body, nil
	}
	return extract(body, r.member)
}

func get(ctx context.Context, url string) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("GET %s: %s", url, resp.Status)
	}
	return io.ReadAll(resp.Body)
}

func extract(tgz []byte, member string) ([]byte, error) {
	unzipped, err := gzip.NewReader(bytes.NewReader(tgz))
	if err != nil {
		return nil, err
	}
	archive := tar.NewReader(unzipped)
	for {
		header, err := archive.Next()
		if err != nil {
			return nil, fmt.Errorf("look for %s in the archive: %w", member, err)
		}
		if header.Name == member {
			return io.ReadAll(archive)
		}
	}
}
