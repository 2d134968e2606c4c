package child

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

const roleEnv = "CHILD_TEST_ROLE"

// TestMain lets the test binary play the child.
func TestMain(m *testing.M) {
	switch os.Getenv(roleEnv) {
	case "":
		m.Run()
	case "talk":
		for i := range 100 {
			fmt.Println(i)
		}
		fmt.Fprint(os.Stderr, strings.Repeat("x", 3*MaxLine), "\n\n")
		fmt.Print(os.Args[1:], os.Environ())
		os.Exit(3)
	case "stubborn":
		signal.Ignore(syscall.SIGTERM)
		fallthrough
	default:
		fmt.Println("ready")
		time.Sleep(time.Hour)
	}
}

func start(t *testing.T, role string, spec Spec) *Process {
	t.Helper()
	spec.Program, spec.Env = os.Args[0], []string{roleEnv + "=" + role}
	p, err := Start(spec)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.Kill)
	return p
}

func TestOutputIsCopiedWatchedAndKept(t *testing.T) {
	var log bytes.Buffer
	var watched []string
	got := start(t, "talk", Spec{
		Args:  []string{"$HOME; *"},
		Log:   &log,
		Watch: func(line []byte) { watched = append(watched, string(line)) },
	}).Exit()

	if got.Code != 3 || got.Signal != 0 || got.Asked || got.String() != "exited with status 3" {
		t.Errorf("got the exit %q, asked %v; want status 3 of its own accord", got, got.Asked)
	}
	end := []string{"99", strings.Repeat("x", MaxLine), "[$HOME; *] [" + roleEnv + "=talk]"}
	if len(watched) != 102 || !slices.Equal(watched[99:], end) {
		t.Fatalf("watched %.40q, want 102 lines that end in %.40q", watched, end)
	}
	if want := watched[len(watched)-keptLines:]; !slices.Equal(got.Lines, want) {
		t.Errorf("kept %.40q, want %.40q", got.Lines, want)
	}
	if got, want := strings.Count(log.String(), "x"), 3*MaxLine; got != want {
		t.Errorf("the log has %d bytes of the long line, want %d", got, want)
	}
}

type brokenLog struct{}

func (brokenLog) Write([]byte) (int, error) { return 0, errors.New("broken") }

func TestABrokenLogDoesNotEndTheProcess(t *testing.T) {
	if got := start(t, "talk", Spec{Log: brokenLog{}}).Exit(); got.Code != 3 || len(got.Lines) != keptLines {
		t.Errorf("got the exit %q with %d lines, want status 3 with %d", got, len(got.Lines), keptLines)
	}
}

func TestStop(t *testing.T) {
	for _, test := range []struct {
		role  string
		grace time.Duration
		want  syscall.Signal
	}{
		{"willing", time.Hour, syscall.SIGTERM},
		{"stubborn", time.Millisecond, syscall.SIGKILL},
	} {
		ready := make(chan struct{})
		p := start(t, test.role, Spec{Watch: func([]byte) { close(ready) }})
		<-ready
		p.Stop(test.grace)
		select {
		case <-p.Done():
		default:
			t.Errorf("%s: Stop returned before the end", test.role)
		}
		p.Stop(test.grace)
		if got := p.Exit(); got.Signal != test.want || got.Code != -1 || !got.Asked {
			t.Errorf("%s: got the exit %q, asked %v; want %v", test.role, got, got.Asked, test.want)
		}
	}
}

func TestStartNamesAMissingProgram(t *testing.T) {
	if _, err := Start(Spec{Program: "no-such-store"}); err == nil || !strings.Contains(err.Error(), "no-such-store") {
		t.Errorf("got %v, want an error that names the program", err)
	}
}
