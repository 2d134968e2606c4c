package lab

import (
	"context"
	"fmt"
	"os"
	"time"
)

const corefile = `.:53 {
	bind %s
	kubernetes %s in-addr.arpa {
		kubeconfig %s lab
		pods insecure
		ttl 30
	}
	%s
}
`

// StartDNS starts CoreDNS afresh and waits until it answers. A new lab has no
// cache, as current kubeadm sets it up. Older clusters cache for 30 s, so that
// a lookup made too early stays failed for that long.
func (l *Lab) StartDNS(ctx context.Context, cache time.Duration) error {
	if cache < 0 || cache%time.Second != 0 {
		return fmt.Errorf("DNS is cached for zero or more whole seconds, not %s", cache)
	}
	var caching string
	if cache > 0 {
		caching = fmt.Sprintf("cache %d", cache/time.Second)
	}
	path := statePath("etc", "Corefile")
	if err := os.WriteFile(path, fmt.Appendf(nil, corefile, hubIP, l.state.Domain, insideKubeconfig, caching), 0o600); err != nil {
		return err
	}
	if err := l.StopDNS(); err != nil {
		return err
	}
	if err := l.spawnInHub("coredns", "-conf", path); err != nil {
		return err
	}
	return await(ctx, "coredns", func(ctx context.Context) error {
		_, err := l.LookupHost(ctx, "kubernetes.default.svc")
		return err
	})
}

// StopDNS makes every lookup fail until StartDNS.
func (l *Lab) StopDNS() error { return kill("coredns") }
