package etcdbin

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/quorate-dev/quorate/test/lab/workspace"
)

func TestDirHoldsThePinnedVersion(t *testing.T) {
	dir, err := Dir(t.Context(), "v"+Default)
	if err != nil {
		t.Fatal(err)
	}
	for binary, arg := range map[string]string{"etcd": "--version", "etcdctl": "version", "etcdutl": "version"} {
		got, err := workspace.Output(exec.CommandContext(t.Context(), filepath.Join(dir, binary), arg))
		if err != nil || !strings.Contains(got, Default) {
			t.Errorf("%s %s = %q, %v; want version %s", binary, arg, got, err, Default)
		}
	}
}

func TestDirRefusesAVersionThatIsNotPinned(t *testing.T) {
	if _, err := Dir(t.Context(), "3.0.0"); err == nil || !strings.Contains(err.Error(), "not pinned") {
		t.Errorf("got %v, want an error that says the version is not pinned", err)
	}
}
