package toolchain

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/quorate-dev/quorate/test/lab/workspace"
)

var debianPackages = []string{"containerd", "runc", "containernetworking-plugins", "nftables", "busybox-static"}

// debianEntry names the cache entry after the system's release, whose
// libraries the unpacked programs are linked against.
func debianEntry() string {
	release, _ := os.ReadFile("/etc/os-release")
	return fmt.Sprintf("debian-%.4x", sha256.Sum256(fmt.Append(release, debianPackages)))
}

// aptConfig keeps apt's lists and downloads in one folder, and turns off the
// hooks through which an update would change the rest of the system.
const aptConfig = `Dir::State::lists "%[1]s/lists";
Dir::Cache "%[1]s";
Debug::NoLocking "true";
APT::Sandbox::User "root";
Acquire::Languages "none";
Acquire::Retries "3";
#clear APT::Update::Pre-Invoke;
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
`

// unpackDebian unpacks the packages, and those of their dependencies that the
// system lacks, under root. apt checks their signatures; no script of theirs runs.
func unpackDebian(ctx context.Context, root string) error {
	work := filepath.Join(root, "apt")
	for _, dir := range []string{"lists/partial", "archives/partial"} {
		if err := os.MkdirAll(filepath.Join(work, dir), 0o755); err != nil {
			return err
		}
	}
	config := filepath.Join(work, "apt.conf")
	if err := os.WriteFile(config, fmt.Appendf(nil, aptConfig, work), 0o644); err != nil {
		return err
	}
	for _, args := range [][]string{
		{"update"},
		append([]string{"install", "--download-only", "--reinstall", "--no-install-recommends"}, debianPackages...),
	} {
		if err := workspace.Run(exec.CommandContext(ctx, "apt-get", append([]string{"-c", config, "-qq"}, args...)...)); err != nil {
			return err
		}
	}
	debs, err := filepath.Glob(filepath.Join(work, "archives", "*.deb"))
	if err != nil {
		return err
	}
	for _, deb := range debs {
		if err := workspace.Run(exec.CommandContext(ctx, "dpkg-deb", "--extract", deb, root)); err != nil {
			return err
		}
	}
	return os.RemoveAll(work)
}
