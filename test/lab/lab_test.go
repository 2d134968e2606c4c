package lab

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
)

func TestSupportedSaysWhyNot(t *testing.T) {
	found := func(program string) (string, error) { return program, nil }
	missing := func(string) (string, error) { return "", exec.ErrNotFound }
	for _, tc := range []struct {
		goos     string
		uid      int
		lookPath func(string) (string, error)
		want     string
	}{
		{"darwin", 501, missing, "needs Linux"},
		{"linux", 0, missing, "needs Debian"},
		{"linux", 1000, found, "needs root, to create network namespaces"},
	} {
		if err := supported(tc.goos, tc.uid, tc.lookPath); err == nil || !strings.Contains(err.Error(), tc.want) {
			t.Errorf("on %s as user %d: got %v, want %q", tc.goos, tc.uid, err, tc.want)
		}
	}
	if err := supported("linux", 0, found); err != nil {
		t.Errorf("as root on Debian: got %v, want nil", err)
	}
}

func TestBadOptionsAreRefused(t *testing.T) {
	for _, o := range []Options{{Nodes: -1}, {Nodes: 10}, {Domain: "a b"}, {Domain: "x {\n}"}} {
		if o.validate() == nil {
			t.Errorf("%+v was accepted", o)
		}
	}
}

func TestAnEndedProcessHasNoBirth(t *testing.T) {
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^$")
	if err := child.Run(); err != nil {
		t.Fatal(err)
	}
	if got := birth(child.Process.Pid); got != "" {
		t.Errorf("got %q, want nothing", got)
	}
}

func TestInheritedDescriptorsAreWithheld(t *testing.T) {
	// Unlike the files that Go opens, a duplicate passes to children.
	fd, err := syscall.Dup(syscall.Stderr)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = syscall.Close(fd) }()
	childHasIt := func() bool {
		return exec.CommandContext(t.Context(), "test", "-e", fmt.Sprint("/dev/fd/", fd)).Run() == nil
	}
	before := childHasIt()
	if err := withholdDescriptors(); err != nil {
		t.Fatal(err)
	}
	if after := childHasIt(); !before || after {
		t.Errorf("a child has the descriptor: %t before and %t after, want only before", before, after)
	}
}
