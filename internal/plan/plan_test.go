package plan_test

import (
	"runtime/debug"
	"strings"
	"testing"

	"github.com/cockroachdb/datadriven"

	"github.com/quorate-dev/quorate/test/sim"
)

func TestMain(m *testing.M) {
	debug.SetGCPercent(sim.GCPercent)
	m.Run()
}

// Each block of a scenario is a script for the simulator, then the steps that
// were taken and the status that they led to. A block that begins with "cluster"
// or "new" starts afresh, and so does "world", with no cluster yet.
// To accept a change: go test ./internal/plan -rewrite
func TestScenarios(t *testing.T) {
	datadriven.Walk(t, "testdata", func(t *testing.T, path string) {
		t.Parallel()
		var w *sim.World
		datadriven.RunTest(t, path, func(t *testing.T, d *datadriven.TestData) string {
			line := []string{d.Cmd}
			for _, arg := range d.CmdArgs {
				line = append(line, arg.String())
			}
			if d.Cmd == "cluster" || d.Cmd == "new" || d.Cmd == "world" {
				w = sim.New(1)
			}
			if first, renamed := map[string]string{"new": "apply", "world": ""}[d.Cmd]; renamed {
				line[0] = first
			}
			if err := w.Run(strings.Join(line, " ") + "\n" + d.Input); err != nil {
				d.Fatalf(t, "%v\n%s", err, strings.Join(w.History(), "\n"))
			}
			return strings.Join(append(w.Steps(), w.Status()), "\n")
		})
	})
}
