package operator

import (
	"fmt"
	"os"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"

	"github.com/quorate-dev/quorate/internal/workload"
)

// Survey adds to a Platform what can be found out about this Kubernetes.
func Survey(config *rest.Config, platform workload.Platform) (workload.Platform, error) {
	if platform.ClusterDomain == "" {
		// Outside a pod the file names no such domain, and the default stands.
		resolver, _ := os.ReadFile("/etc/resolv.conf")
		platform.ClusterDomain = searchedDomain(string(resolver))
	}
	apis, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return platform, err
	}
	_, err = apis.ServerResourcesForGroupVersion("security.openshift.io/v1")
	if err != nil && !apierrors.IsNotFound(err) {
		return platform, fmt.Errorf("ask whether this is OpenShift: %w", err)
	}
	platform.OpenShift = err == nil
	return platform, nil
}

// searchedDomain finds DOMAIN in the kubelet's "search NAMESPACE.svc.DOMAIN svc.DOMAIN DOMAIN".
func searchedDomain(resolver string) string {
	for line := range strings.Lines(resolver) {
		fields := strings.Fields(line)
		if len(fields) < 3 || fields[0] != "search" {
			continue
		}
		if domain, ok := strings.CutPrefix(fields[2], "svc."); ok {
			return strings.TrimSuffix(domain, ".")
		}
	}
	return ""
}
