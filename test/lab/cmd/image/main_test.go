package main

import (
	"io"
	"log"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

func TestDeployPushesAndThenRunsHelm(t *testing.T) {
	dir := t.TempDir()
	for _, variable := range []string{"PATH", "HOME", "DOCKER_CONFIG"} {
		t.Setenv(variable, dir)
	}
	if err := os.WriteFile(filepath.Join(dir, "helm"), []byte("#!/bin/sh\necho \"$@\" >\"$0.args\"\n"), 0o755); err != nil {
		t.Fatal(err)
	}
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer server.Close()
	repository := strings.TrimPrefix(server.URL, "http://") + "/team/quorate"
	tag, err := name.NewTag(repository + ":20")
	if err != nil {
		t.Fatal(err)
	}
	archive := filepath.Join(dir, "image.tar")
	if err := tarball.WriteToFile(archive, tag, empty.Image); err != nil {
		t.Fatal(err)
	}

	if err := deploy(t.Context(), archive, tag.String()); err != nil {
		t.Fatal(err)
	}
	if _, err := remote.Head(tag); err != nil {
		t.Errorf("the image was not pushed: %v", err)
	}
	got, err := os.ReadFile(filepath.Join(dir, "helm.args"))
	want := "/charts/quorate --namespace quorate-system --create-namespace --set-string image.repository=" + repository + " --set-string image.tag=20\n"
	if err != nil || !strings.HasPrefix(string(got), "upgrade --install quorate ") || !strings.HasSuffix(string(got), want) {
		t.Errorf("helm got %q, %v; want an upgrade that ends in %q", got, err, want)
	}
}

func TestDeployRefusesAnIncompleteName(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	for _, target := range []string{"", "quorate:dev", "registry.invalid/quorate"} {
		if err := deploy(t.Context(), "none.tar", target); err == nil || !strings.Contains(err.Error(), "want IMAGE=") {
			t.Errorf("IMAGE=%q: got %v, want the form explained", target, err)
		}
	}
}
