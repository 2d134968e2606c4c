package toolchain

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/quorate-dev/quorate/test/lab/workspace"
)

const (
	mirrorEnv = "QUORATE_DEBIAN_MIRROR"
	keyring   = "/usr/share/keyrings/debian-archive-keyring.gpg"
)

// suiteConfig hides the system's sources, preferences and installed packages.
const suiteConfig = `Dir::Etc::sourcelist "%s";
Dir::Etc::sourceparts "-";
Dir::Etc::preferences "-";
Dir::Etc::preferencesparts "-";
Dir::State::status "/dev/null";
APT::Default-Release "";
APT::Update::Error-Mode "any";
`

// UnpackSuite unpacks packages of a Debian release, such as "trixie", under root,
// whichever release this system runs. It adds no dependencies. Links are made
// to stay within root, so that the files can be used where they are.
func UnpackSuite(ctx context.Context, suite, root string, packages ...string) error {
	if _, err := exec.LookPath("apt-get"); err != nil {
		return fmt.Errorf("fetching Debian's packages needs Debian or a system like it: %w", err)
	}
	if _, err := os.Stat(keyring); err != nil {
		return fmt.Errorf("cannot check Debian's signatures; install debian-archive-keyring: %w", err)
	}
	work := filepath.Join(root, "apt")
	if err := os.MkdirAll(work, 0o755); err != nil {
		return err
	}
	mirror, err := debianMirror(ctx, filepath.Join(work, "system"))
	if err != nil {
		return err
	}
	sources := filepath.Join(work, "sources.list")
	if err := os.WriteFile(sources, fmt.Appendf(nil, "deb [signed-by=%s] %s %s main\n", keyring, mirror, suite), 0o644); err != nil {
		return err
	}
	a, err := newApt(ctx, work, fmt.Sprintf(suiteConfig, sources))
	if err != nil {
		return err
	}
	if err := workspace.Run(a.get(ctx, append([]string{"download"}, packages...)...)); err != nil {
		return err
	}
	if err := a.unpack(ctx, root); err != nil {
		return err
	}
	return confineLinks(root)
}

// debianMirror finds the source from which this system gets Debian itself.
func debianMirror(ctx context.Context, dir string) (string, error) {
	if mirror := os.Getenv(mirrorEnv); mirror != "" {
		return mirror, nil
	}
	a, err := newApt(ctx, dir, "")
	if err != nil {
		return "", err
	}
	out, err := workspace.Output(a.get(ctx, "indextargets", "--format", "$(REPO_URI)", "Origin: Debian", "Label: Debian"))
	if err != nil {
		return "", err
	}
	mirrors := strings.Fields(out)
	if len(mirrors) == 0 {
		return "", errors.New("none of this system's apt sources is a mirror of Debian; set " + mirrorEnv + " to the URL of one")
	}
	return mirrors[0], nil
}

func confineLinks(root string) error {
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Type() != fs.ModeSymlink {
			return err
		}
		target, err := os.Readlink(path)
		if err != nil || !filepath.IsAbs(target) {
			return err
		}
		if err := os.Remove(path); err != nil {
			return err
		}
		return os.Symlink(filepath.Join(root, target), path)
	})
}
