package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/quorate-dev/quorate/api/v1alpha1"
	"github.com/quorate-dev/quorate/internal/store/etcd/etcdkind"
)

// The annotation would end a comment or a document, and the last key would clear a terminal.
const unruly = `{"apiVersion": "druid.gardener.cloud/v1alpha1", "kind": "Etcd", "metadata": {"name": "main"},
	"spec": {"replicas": 3, "annotations": {"note": "one\n---\nkind: Pod"}, "x\n\u001b[2J": 1}}`

func runImport(ctx context.Context, t *testing.T, in io.Reader, args ...string) (out, log string, code int) {
	t.Helper()
	t.Setenv("KUBECONFIG", t.TempDir()+"/none")
	var stdout, stderr bytes.Buffer
	o := Options{Stores: []Store{{Kind: etcdkind.Kind{}}}, In: in, Out: &stdout, Err: &stderr, Env: []string{"CLICOLOR_FORCE=1", "TERM=xterm"}}
	code = Main(ctx, o, append([]string{"quorate", "import"}, args...))
	return stdout.String(), stderr.String(), code
}

func TestImportKeepsTheManifestApartFromTheReport(t *testing.T) {
	out, log, code := runImport(t.Context(), t, strings.NewReader(unruly), "-f", "-")
	var cluster v1alpha1.EtcdCluster
	must(t, yaml.UnmarshalStrict([]byte(out), &cluster))
	if got, want := string(cluster.Spec.PodTemplate.Raw), `{"metadata":{"annotations":{"note":"one\n---\nkind: Pod"}}}`; code != 0 || got != want {
		t.Errorf("exit %d with the template %s, want %s", code, got, want)
	}
	if strings.Contains(out, "\n---") || strings.Contains(out, "\x1b") || cluster.Namespace != "" {
		t.Errorf("want one plain document with no namespace, got:\n%s", out)
	}
	wantPhrases(t, log, `spec[x \x1b[2J]`, "kubectl annotate --overwrite")

	out, log, _ = runImport(t.Context(), t, strings.NewReader(unruly), "-f", "-", "-o", "json")
	var list imported
	must(t, json.Unmarshal([]byte(out), &list))
	if log != "" || list.Kind != "List" || list.Items[0].GetName() != "main" || len(list.Reports[0].LeftOut) != 1 {
		t.Errorf("want all in one List, got:\n%s%s", out, log)
	}
}

// This has the real client, which must find a foreign kind without discovery.
func TestImportOnlyReads(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch {
		case r.Method != http.MethodGet, strings.HasSuffix(r.URL.Path, "/secrets"):
			t.Errorf("it asked for %s %s", r.Method, r.URL)
		case r.URL.Path == "/apis/druid.gardener.cloud/v1alpha1/namespaces/shop/etcds/main":
			fmt.Fprint(w, unruly)
		case strings.Contains(r.URL.Path, "/secrets/"):
			w.WriteHeader(http.StatusForbidden)
		default:
			w.WriteHeader(http.StatusNotFound)
		}
	}))
	defer server.Close()
	out, log, code := runImport(t.Context(), t, nil, "etcd/main", "--server", server.URL, "-n", "shop")
	wantPhrases(t, fmt.Sprint(out, log, "exit ", code), "namespace: shop", "A Secret could not be read", "kubectl --server="+server.URL+" -n shop delete", "exit 0")
	if got := strings.Count(log, "could not be read"); got != 1 {
		t.Errorf("%d kinds could not be read, want 1:\n%s", got, log)
	}
}

func TestImportStopsWaitingForInputOnCtrlC(t *testing.T) {
	silent, held := io.Pipe()
	defer held.Close()
	ctx, interrupt := context.WithCancel(t.Context())
	interrupt()
	if out, log, code := runImport(ctx, t, silent, "-f", "-"); code != exitInterrupted || out != "" {
		t.Errorf("exit %d with %q and %q, want an interruption", code, out, log)
	}
}
