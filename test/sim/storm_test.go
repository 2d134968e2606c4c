package sim

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"text/tabwriter"
)

// Fewer storms than coveringStorms need not reach everything.
const coveringStorms = 2000

var (
	firstSeed    = flag.Uint64("seed", 1, "the first storm's seed")
	storms       = flag.Uint64("storms", 50, "how many storms to run")
	mostFailures = flag.Uint64("failures", 5, "after how many storms that fail to stop")
	shrinking    = flag.Bool("shrink", true, "cut down the script of a storm that fails, which can take minutes")
	inFull       = flag.Bool("history", false, "show all that happened in a storm that fails")
)

func TestMain(m *testing.M) {
	debug.SetGCPercent(GCPercent)
	m.Run()
}

func TestStorms(t *testing.T) {
	var (
		begun, failures atomic.Uint64
		workers         sync.WaitGroup
		mu              sync.Mutex
		reachedBy       = Coverage{}
	)
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for n := begun.Add(1); n <= *storms && failures.Load() < *mostFailures; n = begun.Add(1) {
				seed := *firstSeed + n - 1
				w := New(seed)
				if err := w.Storm(); err != nil {
					failures.Add(1)
					t.Errorf("seed %d: %v\n%s", seed, err, explain(seed, w))
				}
				mu.Lock()
				for mark := range w.Reached() {
					reachedBy[mark]++
				}
				mu.Unlock()
			}
		})
	}
	workers.Wait()
	if !t.Failed() {
		reportCoverage(t, reachedBy)
	}
}

func explain(seed uint64, failed *World) string {
	again := fmt.Sprintf("again: go test ./test/sim -run Storms -storms 1 -seed %d -history", seed)
	if !*shrinking {
		return again
	}
	script := failed.Shrink()
	w, err := Replay(script)
	events := w.History()
	if !*inFull {
		events = slices.DeleteFunc(events, func(line string) bool { return strings.Contains(line, "    ") && !strings.Contains(line, "  event ") })
		events = events[max(0, len(events)-25):]
	}
	return fmt.Sprintf("%s\n\nshrunk from %d lines to:\n%s\n\n%s\n%v\n",
		again, len(failed.script), strings.Join(script, "\n"), strings.Join(events, "\n"), err)
}

// These find all the reasons that the planner declares, with the causes that it passes on from agents, and those that it waits for.
var (
	declaredReason = regexp.MustCompile(`(?:Reason|Cause) = "(\w+)"`)
	awaitedReason  = regexp.MustCompile(`(?:return .*Wait\{.*why|waitFor)\((\w+),`)
)

func reasons(t *testing.T, pattern *regexp.Regexp) (all []string) {
	files, _ := filepath.Glob("../../internal/plan/*.go")
	for _, file := range append(files, "../../internal/member/report.go") {
		source, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for _, found := range pattern.FindAllSubmatch(source, -1) {
			all = append(all, string(found[1]))
		}
	}
	if len(all) == 0 {
		t.Fatalf("the planner's source has nothing like %s", pattern)
	}
	return all
}

func reportCoverage(t *testing.T, reachedBy Coverage) {
	var text strings.Builder
	var missed []string
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "RULE\tSTORMS")
	for _, rule := range rules {
		if fmt.Fprintf(table, "%s\t%d\n", rule, reachedBy[Mark{Rule, rule}]); reachedBy[Mark{Rule, rule}] == 0 {
			missed = append(missed, rule)
		}
	}
	fmt.Fprintln(table, "\nREASON\tFOR A WAIT\tFOR A STEP\tIN A CONDITION")
	awaited := reasons(t, awaitedReason)
	for _, reason := range reasons(t, declaredReason) {
		waits, steps, shown := reachedBy[Mark{Waited, reason}], reachedBy[Mark{Stepped, reason}], reachedBy[Mark{Condition, reason}]
		if fmt.Fprintf(table, "%s\t%d\t%d\t%d\n", reason, waits, steps, shown); waits+steps+shown == 0 || waits == 0 && slices.Contains(awaited, reason) {
			missed = append(missed, reason)
		}
	}
	_ = table.Flush()
	t.Logf("Of %d storms, so many reached each:\n%s", *storms, &text)
	if len(missed) > 0 && *storms >= coveringStorms {
		t.Errorf("no storm reached %v", missed)
	}
}

func TestASeedRepeatsExactlyAndSoDoesItsScript(t *testing.T) {
	for seed := range uint64(5) {
		a, b := New(seed), New(seed)
		if fmt.Sprint(a.Storm()) != fmt.Sprint(b.Storm()) || !slices.Equal(a.History(), b.History()) {
			t.Errorf("two storms with the seed %d differ", seed)
		}
		if replayed, _ := Replay(a.script); !slices.Equal(a.History(), replayed.History()) {
			t.Errorf("the script of seed %d does not repeat it", seed)
		}
	}
}

// A disk that goes back while all who know better are down is the stated exception to promise 1.
func TestShrinkingKeepsWhatMatters(t *testing.T) {
	w, err := Replay(strings.Split("dice 3;apply replicas=1;wait 20s;webhook;copy main-0;delete-status;wait 10s;delete-service main-0;put-back main-0;delete-pod main-0;wait 20s", ";"))
	if err == nil {
		t.Fatal("no promise was broken")
	}
	want := []string{"apply replicas=1", "wait 20s", "copy main-0", "wait 10s", "put-back main-0", "delete-pod main-0", "wait 20s"}
	got := w.Shrink()
	if _, err := Replay(got); err == nil || len(got) > len(want) || !slices.Contains(got, "put-back main-0") || slices.Contains(got, "webhook") {
		t.Errorf("got %q and %v, want no more than %q, and a broken promise", got, err, want)
	}
}
