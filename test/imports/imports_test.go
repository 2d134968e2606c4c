// Package imports_test holds the product's packages to the direction of their imports.
package imports_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const (
	module          = "github.com/quorate-dev/quorate/"
	etcdClient      = "go.etcd.io"
	zooKeeperClient = "github.com/go-zookeeper"
)

var (
	kubernetes   = []string{"k8s.io", "sigs.k8s.io"}
	storeClients = []string{etcdClient, zooKeeperClient}
	cloudSDKs    = []string{"github.com/aws", "github.com/Azure", "cloud.google.com", module + "internal/archive/bucket"}
	// buckets adds the interface to them, which knows no cloud.
	buckets = append([]string{"gocloud.dev", "google.golang.org/api"}, cloudSDKs...)
)

// dependencies returns all that the packages link.
func dependencies(t *testing.T, pattern string) []string {
	t.Helper()
	out, err := exec.CommandContext(t.Context(), "go", "list", "-deps", module+pattern).Output()
	if err != nil || !strings.Contains(string(out), module) {
		t.Fatalf("go list %s: %v", pattern, err)
	}
	return strings.Fields(string(out))
}

func within(path string, roots ...string) bool {
	return slices.ContainsFunc(roots, func(root string) bool { return path == root || strings.HasPrefix(path, root+"/") })
}

func TestImportsRunOneWay(t *testing.T) {
	for pattern, allowed := range map[string][]string{
		"api/...":                           {"api"},
		"internal/member":                   {"internal/member"},
		"internal/pki":                      {"internal/pki"},
		"internal/plan":                     {"internal/plan", "internal/member"},
		"internal/workload":                 {"internal/workload", "api", "internal/member", "internal/pki"},
		"internal/operator/...":             {"internal/operator", "internal/plan", "internal/workload", "api", "internal/member", "internal/pki"},
		"internal/migrate/...":              {"internal/migrate", "internal/workload", "api", "internal/member", "internal/pki"},
		"internal/cli/...":                  {"internal/cli", "internal/migrate", "internal/archive", "internal/workload", "api", "internal/member", "internal/pki"},
		"internal/store/etcd":               {"internal/store", "internal/member"},
		"internal/store/zookeeper":          {"internal/store", "internal/member"},
		"internal/store/zookeeper/settings": {"internal/store/zookeeper/settings"},
		"internal/store/zookeeper/zookeeperkind": {
			"internal/store/zookeeper/zookeeperkind", "internal/store/zookeeper/settings",
			"internal/workload", "api", "internal/member", "internal/pki",
		},
		"internal/store/throwaway": {"internal/store/throwaway", "internal/member", "internal/pki"},
		"internal/agent/...":       {"internal/agent", "internal/store/throwaway", "internal/member", "internal/pki"},
		"internal/archive/...":     {"internal/archive", "internal/member"},
		"internal/archiver":        {"internal/archiver", "internal/archive", "internal/store/throwaway", "internal/member", "internal/pki"},
	} {
		for _, dependency := range dependencies(t, pattern) {
			path, ours := strings.CutPrefix(dependency, module)
			theInterface := path == "internal/store" && within(pattern, "internal/agent", "internal/archive", "internal/archiver", "internal/cli", "internal/store")
			if ours && !within(path, allowed...) && !theInterface {
				t.Errorf("%s depends on %s", pattern, path)
			}
		}
	}
}

func TestEachSideLinksOnlyWhatItSpeaksTo(t *testing.T) {
	for pattern, forbidden := range map[string][]string{
		"cmd/quorate-agent":        slices.Concat(kubernetes, buckets),
		"cmd/quorate-archiver":     kubernetes,
		"cmd/quorate-operator":     slices.Concat(storeClients, buckets),
		"internal/cli/...":         storeClients,
		"internal/plan":            slices.Concat(kubernetes, storeClients),
		"internal/store/etcd":      {zooKeeperClient},
		"internal/store/zookeeper": {etcdClient},
		"internal/agent/...":       storeClients,
		"internal/archive":         slices.Concat(storeClients, cloudSDKs),
		"internal/archiver":        slices.Concat(storeClients, cloudSDKs),
	} {
		for _, dependency := range dependencies(t, pattern) {
			if within(dependency, forbidden...) {
				t.Errorf("%s depends on %s", pattern, dependency)
			}
		}
	}
}

func TestTheArchiverBringsWhatAStoresImageMayLack(t *testing.T) {
	linked := dependencies(t, "cmd/quorate-archiver")
	for _, want := range []string{"time/tzdata", "golang.org/x/crypto/x509roots/fallback"} {
		if !slices.Contains(linked, want) {
			t.Errorf("cmd/quorate-archiver does not link %s", want)
		}
	}
}
