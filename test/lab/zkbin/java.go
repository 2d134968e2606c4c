package zkbin

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/quorate-dev/quorate/test/lab/toolchain"
	"github.com/quorate-dev/quorate/test/lab/workspace"
)

const (
	// javaVersion is that of the official images.
	javaVersion = "17"
	// JavaSuite is the release of Debian that the runtime is built for: the older one,
	// whose programs run on the newer one too.
	JavaSuite = "bookworm"
)

// javaModules are what ZooKeeper and its libraries use. The rest, mostly
// graphics and tools, would double the runtime's size.
var javaModules = []string{
	"java.base", "java.logging", "java.management", "java.naming", "java.security.jgss", "java.security.sasl", "java.sql", "java.xml",
	"jdk.crypto.ec", "jdk.management", "jdk.management.agent", "jdk.net", "jdk.security.auth", "jdk.unsupported",
}

// linkJava makes a runtime in home, which must not exist.
func linkJava(ctx context.Context, home string) error {
	root := filepath.Join(filepath.Dir(home), "debian")
	name := "openjdk-" + javaVersion
	if err := toolchain.UnpackSuite(ctx, JavaSuite, root, name+"-jre-headless", name+"-jdk-headless"); err != nil {
		return err
	}
	jlink := filepath.Join(root, "usr/lib/jvm", "java-"+javaVersion+"-openjdk-"+runtime.GOARCH, "bin/jlink")
	for _, cmd := range []*exec.Cmd{
		exec.CommandContext(ctx, jlink, "--add-modules", strings.Join(javaModules, ","), "--no-header-files", "--no-man-pages", "--output", home),
		// Without this archive of parsed classes every start is slower.
		exec.CommandContext(ctx, filepath.Join(home, "bin", "java"), "-Xshare:dump"),
	} {
		if err := workspace.Run(cmd); err != nil {
			return err
		}
	}
	return os.RemoveAll(root)
}
