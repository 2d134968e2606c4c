package rig

import (
	"context"
	"fmt"
	"os/exec"
	"strings"

	"github.com/quorate-dev/quorate/test/lab/image"
	"github.com/quorate-dev/quorate/test/lab/workspace"
)

// A LocalOperator is the operator as a plain process in the lab's network. It
// starts in a moment and depends on no node. Any release that watches the same
// namespace must be stopped while it runs.
type LocalOperator struct {
	// Variant is a build that LoadProduct has made. Members get image.Dev.
	Variant image.Variant
	// Namespace is the only one that it watches.
	Namespace string
	// Env is added to the lab's, and may replace its KUBECONFIG.
	Env []string
}

// RunLocal runs an operator until it ends, or until ctx does and kills it. It
// returns the operator's log.
func (r *Rig) RunLocal(ctx context.Context, o LocalOperator) (log string, err error) {
	root, err := workspace.Root()
	if err != nil {
		return "", err
	}
	cmd := exec.CommandContext(ctx, image.OperatorBinary(root, o.Variant),
		"--leader-elect=false", "--health-address=0", "--metrics-address=0",
		"--watch-namespaces="+o.Namespace, "--agent-image="+image.Dev.Ref(), "--cluster-domain="+r.Domain())
	cmd.Env = append(r.Env(), o.Env...)
	var out strings.Builder
	cmd.Stdout, cmd.Stderr = &out, &out
	if err := r.RunInside(cmd); err != nil {
		return out.String(), fmt.Errorf("the operator ended: %w", err)
	}
	return out.String(), nil
}
