//go:build lab

package lab_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/quorate-dev/quorate/test/lab"
	"github.com/quorate-dev/quorate/test/lab/image"
)

// A fixture is a lab with a web server on each node: web1 on n1, and so on.
type fixture struct{ *lab.Lab }

// serverManifests run a web server that answers with its name, as a child of
// its container's process 1.
const serverManifests = `
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: $NAME}
spec:
  storageClassName: $CLASS
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 4Mi}}
---
apiVersion: v1
kind: Service
metadata: {name: $NAME}
spec:
  selector: {app: $NAME}
  ports: [{port: 80, targetPort: 8080}]
---
apiVersion: v1
kind: Pod
metadata: {name: $NAME, labels: {app: $NAME}}
spec:
  nodeSelector: {kubernetes.io/hostname: $NODE}
  terminationGracePeriodSeconds: 1
  securityContext: {runAsUser: 12345}
  containers:
  - name: web
    image: $IMAGE
    command: [sh, -c, "printf $NAME >/data/index.html; /bin/httpd -f -p 8080 -h /data; exit 1"]
    resources: {limits: {memory: 64Mi}}
    readinessProbe: {tcpSocket: {port: 8080}, periodSeconds: 1}
    volumeMounts: [{name: data, mountPath: /data}]
  volumes: [{name: data, persistentVolumeClaim: {claimName: $NAME}}]
`

func server(name, node, class string) string {
	return strings.NewReplacer("$NAME", name, "$NODE", node, "$CLASS", class, "$IMAGE", image.BusyboxTag).Replace(serverManifests)
}

func (f fixture) startServers(t *testing.T) {
	t.Helper()
	for i, node := range f.Nodes() {
		must(t, f.Apply(t.Context(), "default", server(fmt.Sprint("web", i+1), node, "null")))
	}
	for i := range f.Nodes() {
		f.awaitServer(t, fmt.Sprint("web", i+1))
	}
}

// serves asks a server for its name, through DNS and its Service.
func (f fixture) serves(t *testing.T, name string) error {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+name+".default.svc", nil)
	if err != nil {
		return err
	}
	resp, err := (&http.Transport{DialContext: f.DialContext, DisableKeepAlives: true}).RoundTrip(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	got, err := io.ReadAll(resp.Body)
	if err == nil && string(got) != name {
		return fmt.Errorf("got %q, want %q", got, name)
	}
	return err
}

func (f fixture) awaitServer(t *testing.T, name string) {
	t.Helper()
	eventually(t, name+" answers", func() error { return f.serves(t, name) })
}

func (f fixture) kubectl(t *testing.T, args ...string) string {
	t.Helper()
	out, err := f.Kubectl(t.Context(), args...)
	must(t, err)
	return out
}

func (f fixture) podIP(t *testing.T, pod string) string {
	t.Helper()
	return f.kubectl(t, "get", "pod", pod, "-o", "jsonpath={.status.podIP}")
}

// retaggedBusybox returns an archive of an image that no node has yet.
func (f fixture) retaggedBusybox(t *testing.T, tag string) string {
	t.Helper()
	archives, err := image.Busybox(t.Context(), f.Command(t.Context(), "busybox").Path, t.TempDir())
	must(t, err)
	img, err := tarball.ImageFromPath(archives[0], nil)
	must(t, err)
	ref, err := name.NewTag(tag)
	must(t, err)
	archive := filepath.Join(t.TempDir(), "image.tar")
	must(t, tarball.WriteToFile(archive, ref, img))
	return archive
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t *testing.T, what string, check func() error) {
	t.Helper()
	for deadline := time.Now().Add(90 * time.Second); ; time.Sleep(100 * time.Millisecond) {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s: %v", what, err)
		}
	}
}
