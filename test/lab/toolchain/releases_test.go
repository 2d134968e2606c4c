package toolchain

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const kubeletPath = "/k8s/v" + kubernetesVersion + "/bin/linux/arm64/kubelet"

var kubernetesPrograms = []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler", "kube-proxy", "kubelet", "kubectl"}

// published lays out files as the makers do. Each program's content is its name.
func published(t *testing.T) map[string][]byte {
	files := map[string][]byte{}
	for _, program := range kubernetesPrograms {
		path := strings.Replace(kubeletPath, "kubelet", program, 1)
		files[path] = []byte(program)
		files[path+".sha256"] = fmt.Appendf(nil, "%x", sha256.Sum256(files[path]))
	}
	for _, a := range []struct{ path, member, suffix string }{
		{"/coredns/v" + coreDNSVersion + "/coredns_" + coreDNSVersion + "_linux_arm64.tgz", "coredns", ".sha256"},
		{"/helm/helm-v" + helmVersion + "-linux-arm64.tar.gz", "linux-arm64/helm", ".sha256sum"},
	} {
		files[a.path] = tgz(t, "LICENSE", a.member)
		files[a.path+a.suffix] = fmt.Appendf(nil, "%x  %s\n", sha256.Sum256(files[a.path]), filepath.Base(a.path))
	}
	return files
}

func tgz(t *testing.T, members ...string) []byte {
	var out bytes.Buffer
	zipped := gzip.NewWriter(&out)
	archive := tar.NewWriter(zipped)
	var errs []error
	for _, member := range members {
		content := filepath.Base(member)
		errs = append(errs, archive.WriteHeader(&tar.Header{Name: member, Size: int64(len(content))}))
		_, err := archive.Write([]byte(content))
		errs = append(errs, err)
	}
	if err := errors.Join(append(errs, archive.Close(), zipped.Close())...); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func serve(t *testing.T, files map[string][]byte) []release {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if content, ok := files[r.URL.Path]; ok {
			_, _ = w.Write(content)
		} else {
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(server.Close)
	return sites{kubernetes: server.URL + "/k8s", coreDNS: server.URL + "/coredns", helm: server.URL + "/helm"}.releases("arm64")
}

func TestDownloadInstallsEveryProgram(t *testing.T) {
	tools := Toolchain{Kubernetes: t.TempDir()}
	if err := download(t.Context(), serve(t, published(t)), filepath.Join(tools.Kubernetes, "bin")); err != nil {
		t.Fatal(err)
	}
	for _, program := range append([]string{"coredns", "helm"}, kubernetesPrograms...) {
		if got, err := os.ReadFile(tools.Path(program)); err != nil || string(got) != program {
			t.Errorf("%s holds %q, %v; want its own name", program, got, err)
		}
	}
}

func TestDownloadRefusesWhatItCannotVerify(t *testing.T) {
	for name, tc := range map[string]struct {
		spoil func(files map[string][]byte)
		want  string
	}{
		"changed program":  {func(files map[string][]byte) { files[kubeletPath] = []byte("other") }, "has checksum"},
		"empty checksum":   {func(files map[string][]byte) { files[kubeletPath+".sha256"] = nil }, "has checksum"},
		"missing checksum": {func(files map[string][]byte) { delete(files, kubeletPath+".sha256") }, "404"},
	} {
		t.Run(name, func(t *testing.T) {
			files, dir := published(t), t.TempDir()
			tc.spoil(files)
			if err := download(t.Context(), serve(t, files), dir); err == nil || !strings.Contains(err.Error(), tc.want) {
				t.Errorf("got %v, want %q", err, tc.want)
			}
			if _, err := os.Stat(filepath.Join(dir, "kubelet")); err == nil {
				t.Error("the program was installed all the same")
			}
		})
	}
}
