package image

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"go.etcd.io/gofail/code"
)

// failpointOverlay writes into scratch what `gofail enable` would make of the
// package in dir, and returns a file for `go build -overlay`. The package
// itself is only read.
func failpointOverlay(dir, scratch string) (string, error) {
	sources, err := filepath.Glob(filepath.Join(dir, "*.go"))
	if err != nil {
		return "", err
	}
	files := map[string][]byte{}
	var failpoints []*code.Failpoint
	for _, source := range sources {
		if strings.HasSuffix(source, "_test.go") {
			continue
		}
		text, err := os.ReadFile(source)
		if err != nil {
			return "", err
		}
		var enabled bytes.Buffer
		found, err := code.ToFailpoints(&enabled, bytes.NewReader(text))
		if err != nil {
			return "", fmt.Errorf("enable the failpoints of %s: %w", source, err)
		}
		if len(found) > 0 {
			files[filepath.Base(source)] = enabled.Bytes()
			failpoints = append(failpoints, found...)
		}
	}
	if len(failpoints) == 0 {
		return "", fmt.Errorf("%s has no failpoints", dir)
	}
	var binding bytes.Buffer
	if err := code.NewBinding(filepath.Base(dir), failpoints).Write(&binding); err != nil {
		return "", err
	}
	files["failpoints.fail.go"] = binding.Bytes()

	replace := map[string]string{}
	for name, text := range files {
		replace[filepath.Join(dir, name)] = filepath.Join(scratch, name)
		if err := os.WriteFile(filepath.Join(scratch, name), text, 0o644); err != nil {
			return "", err
		}
	}
	overlay, err := json.Marshal(map[string]any{"Replace": replace})
	if err != nil {
		return "", err
	}
	path := filepath.Join(scratch, "overlay.json")
	return path, os.WriteFile(path, overlay, 0o644)
}
