package zkbin

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/quorate-dev/quorate/test/lab/workspace"
)

func TestPathHoldsJavaAndTheVersion(t *testing.T) {
	for _, version := range Versions {
		t.Run(version, func(t *testing.T) {
			path, err := Path(t.Context(), version)
			if err != nil {
				t.Fatal(err)
			}
			t.Setenv("PATH", path)
			if _, err := exec.LookPath("zkCli.sh"); err != nil {
				t.Error(err)
			}
			script, err := exec.LookPath("zkServer.sh")
			if err != nil {
				t.Fatal(err)
			}
			// -Xshare:on fails without the archive of classes.
			lib := filepath.Join(filepath.Dir(script), "../lib/*")
			got, err := workspace.Output(exec.CommandContext(t.Context(), "java", "-Xshare:on", "-cp", lib, "org.apache.zookeeper.version.VersionInfoMain"))
			if err != nil || !strings.Contains(got, "version "+version) {
				t.Errorf("got %q, %v; want version %s", got, err, version)
			}
		})
	}
}

func TestPathRefusesAnUnknownVersion(t *testing.T) {
	if _, err := Path(t.Context(), "3.4.0"); err == nil || !strings.Contains(err.Error(), Default) {
		t.Errorf("got %v, want an error that names the versions there are", err)
	}
}
