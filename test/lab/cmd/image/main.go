// Command image builds the product's image, and deploys it with the Helm chart.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"

	"github.com/quorate-dev/quorate/test/lab/image"
	"github.com/quorate-dev/quorate/test/lab/workspace"
)

func main() {
	if err := run(context.Background(), os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "image:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string) error {
	switch {
	case len(args) == 2 && args[0] == "build":
		return image.Product(ctx, image.Dev, args[1])
	case len(args) == 3 && args[0] == "deploy":
		return deploy(ctx, args[1], args[2])
	default:
		return errors.New("usage: image build ARCHIVE | image deploy ARCHIVE REGISTRY/REPOSITORY:TAG")
	}
}

// deploy pushes an archive and installs the chart on the current kubeconfig's cluster.
func deploy(ctx context.Context, archive, target string) error {
	tag, err := name.NewTag(target, name.StrictValidation)
	if err != nil {
		return fmt.Errorf("want IMAGE=registry/repository:tag, got %q: %w", target, err)
	}
	helm, err := exec.LookPath("helm")
	if err != nil {
		return fmt.Errorf("deploying needs Helm on PATH: %w", err)
	}
	root, err := workspace.Root()
	if err != nil {
		return err
	}
	if err := image.Push(ctx, archive, tag); err != nil {
		return err
	}
	fmt.Println("Pushed", target)
	install := exec.CommandContext(ctx, helm, "upgrade", "--install", "quorate", filepath.Join(root, "charts", "quorate"),
		"--namespace", "quorate-system", "--create-namespace",
		"--set-string", "image.repository="+strings.TrimSuffix(target, ":"+tag.TagStr()),
		"--set-string", "image.tag="+tag.TagStr())
	install.Stdout, install.Stderr = os.Stdout, os.Stderr
	return install.Run()
}
