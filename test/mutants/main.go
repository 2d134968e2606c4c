// Command mutants puts deliberate bugs into the product, one at a time, and shows which
// tests catch each. It fails if one survives. The checkout is never changed.
package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/quorate-dev/quorate/test/lab/workspace"
)

// A mutant replaces the one place where a file has some text.
type mutant struct{ name, file, old, new string }

// The storms come first: a scenario fails on any change, and a storm only on a broken promise.
var suites = [][]string{
	{"./test/sim", "-run=Storms", "-storms=300", "-failures=1", "-shrink=false"},
	{"./internal/agent/disk", "./internal/operator", "./internal/plan"},
	{"./test/sim", "-skip=Storms"},
}

func main() {
	if err := run(context.Background(), os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "mutants:", err)
		os.Exit(1)
	}
}

// run takes words, and tries only the mutants with one of them in their names.
func run(ctx context.Context, words []string) error {
	root, err := workspace.Root()
	if err != nil {
		return err
	}
	var survivors []string
	chosen := slices.DeleteFunc(mutants, func(m mutant) bool {
		return len(words) > 0 && !slices.ContainsFunc(words, func(word string) bool { return strings.Contains(m.name, word) })
	})
	if len(chosen) == 0 {
		return fmt.Errorf("no mutant has %q in its name", words)
	}
	if failed, err := firstFailure(ctx, root); err != nil {
		return err
	} else if failed != "" {
		return fmt.Errorf("with no bug put in, this fails: %s", failed)
	}
	for _, m := range chosen {
		caught, err := m.try(ctx, root)
		if err != nil {
			return fmt.Errorf("%s: %w", m.name, err)
		}
		if caught == "" {
			caught, survivors = "SURVIVED", append(survivors, m.name)
		}
		fmt.Printf("%s\n    %s\n", m.name, caught)
	}
	if len(survivors) > 0 {
		return fmt.Errorf("no test catches: %s", strings.Join(survivors, "; "))
	}
	return nil
}

func (m mutant) apply(root string) ([]byte, error) {
	source, err := os.ReadFile(filepath.Join(root, m.file))
	if n := bytes.Count(source, []byte(m.old)); err == nil && n != 1 {
		err = fmt.Errorf("%s has %q in %d places, not one", m.file, m.old, n)
	}
	return bytes.Replace(source, []byte(m.old), []byte(m.new), 1), err
}

func (m mutant) try(ctx context.Context, root string) (caught string, err error) {
	dir, err := os.MkdirTemp("", "quorate-mutant")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir)
	mutated, overlay := filepath.Join(dir, "mutated.go"), filepath.Join(dir, "overlay.json")
	source, err := m.apply(root)
	swap, _ := json.Marshal(map[string]map[string]string{"Replace": {filepath.Join(root, m.file): mutated}})
	if err := errors.Join(err, os.WriteFile(mutated, source, 0o600), os.WriteFile(overlay, swap, 0o600)); err != nil {
		return "", err
	}
	return firstFailure(ctx, root, "-overlay", overlay)
}

// firstFailure runs the suites until one fails.
func firstFailure(ctx context.Context, root string, flags ...string) (string, error) {
	for _, suite := range suites {
		out, err := workspace.Output(workspace.Go(ctx, root, slices.Concat([]string{"test", "-json", "-vet=off"}, flags, suite)...))
		if caught := failures(out); caught != "" {
			return caught, nil
		} else if err != nil {
			return "", fmt.Errorf("no test has failed, but: %w\n%s", err, out[max(0, len(out)-2000):])
		}
	}
	return "", nil
}

// failures names the tests that failed, or for a storm the promise. A build that fails catches nothing.
func failures(events string) string {
	var failed []string
	for line := range strings.Lines(events) {
		var e struct{ Action, Package, Test, Output string }
		_ = json.Unmarshal([]byte(line), &e) // other lines are of no interest
		if _, broken, ok := strings.Cut(e.Output, ": seed "); ok {
			return "TestStorms, seed " + strings.TrimSpace(broken)
		}
		if e.Action == "fail" && e.Test != "" && len(failed) < 3 {
			failed = append(failed, filepath.Base(e.Package)+"."+e.Test)
		}
	}
	return strings.Join(failed, ", ")
}
