package zkbin

import (
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/quorate-dev/quorate/test/lab/toolchain"
)

// A release is the ZooKeeper of one Debian suite.
type release struct {
	suite string
	// packages and jars are those beyond what every release has.
	packages, jars []string
}

// The official images log through logback. One release here does not, as in an
// image that somebody has built for themselves.
var releases = map[string]release{
	"3.8.0": {suite: "bookworm", jars: []string{"slf4j-simple"}},
	"3.9.3": {suite: "trixie", packages: []string{"liblogback-java"}, jars: []string{"logback-classic", "logback-core"}},
}

var packages = []string{
	"zookeeper", "libzookeeper-java", "libslf4j-java", "libcommons-cli-java", "libcommons-io-java",
	"libdropwizard-metrics-java", "libsnappy-java", "libnetty-java",
	"libjetty9-java", "libservlet-api-java", "libjackson2-annotations-java", "libjackson2-core-java", "libjackson2-databind-java",
}

var jars = []string{
	"zookeeper", "zookeeper-jute", "slf4j-api", "commons-cli", "commons-io", "metrics-core", "snappy-java",
	"netty-buffer", "netty-codec", "netty-common", "netty-handler", "netty-resolver",
	"netty-transport", "netty-transport-native-epoll", "netty-transport-native-unix-common",
	// Without these the admin server could never start, whether it was turned off or not.
	"jetty9-http", "jetty9-io", "jetty9-security", "jetty9-server", "jetty9-servlet", "jetty9-util", "jetty9-util-ajax",
	"servlet-api", "jackson-annotations", "jackson-core", "jackson-databind",
}

// environment takes the place of Debian's zkEnv.sh, which names the system's folders.
const environment = `ZOOCFGDIR=${ZOOCFGDIR:-$ZOOBINDIR/../conf}
ZOOCFG=$ZOOCFGDIR/${ZOOCFG:-zoo.cfg}
ZOO_LOG_DIR=${ZOO_LOG_DIR:-$ZOOBINDIR/../logs}
JAVA=java
CLASSPATH="$ZOOBINDIR/../lib/*:$ZOOCFGDIR"
`

const logbackConfig = `<configuration>
  <appender name="CONSOLE" class="ch.qos.logback.core.ConsoleAppender">
    <encoder><pattern>%d{ISO8601} [myid:%X{myid}] - %-5p [%t:%C{1}@%L] - %m%n</pattern></encoder>
  </appender>
  <root level="INFO"><appender-ref ref="CONSOLE"/></root>
</configuration>
`

func (r release) assemble(ctx context.Context, version, home string) error {
	root := filepath.Join(filepath.Dir(home), "debian")
	if err := toolchain.UnpackSuite(ctx, r.suite, root, slices.Concat(packages, r.packages)...); err != nil {
		return err
	}
	shared := filepath.Join(root, "usr/share")
	if _, err := os.Stat(filepath.Join(shared, "java", "zookeeper-"+version+".jar")); err != nil {
		return fmt.Errorf("%s now has another version: %w", r.suite, err)
	}
	err := errors.Join(
		os.Remove(filepath.Join(shared, "zookeeper/bin/zkEnv.sh")),
		os.CopyFS(filepath.Join(home, "bin"), os.DirFS(filepath.Join(shared, "zookeeper/bin"))),
		os.Mkdir(filepath.Join(home, "conf"), 0o755),
		os.Mkdir(filepath.Join(home, "lib"), 0o755),
		os.WriteFile(filepath.Join(home, "bin/zkEnv.sh"), []byte(environment), 0o755),
		os.WriteFile(filepath.Join(home, "conf/logback.xml"), []byte(logbackConfig), 0o644),
	)
	if err != nil {
		return err
	}
	for _, jar := range slices.Concat(jars, r.jars) {
		name := jar
		if jar == "zookeeper" || jar == "zookeeper-jute" {
			name += "-" + version
		}
		if err := copyJar(filepath.Join(shared, "java", jar+".jar"), filepath.Join(home, "lib", name+".jar")); err != nil {
			return err
		}
	}
	return os.RemoveAll(root)
}

// classPath matches a manifest's attribute, with the lines that continue it.
var classPath = regexp.MustCompile(`(?m)^Class-Path:.*\n( .*\n)*`)

// copyJar drops the manifest's class path, through which Debian's jars would
// load whatever the system has installed.
func copyJar(from, to string) error {
	source, err := zip.OpenReader(from)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := os.Create(to)
	if err != nil {
		return err
	}
	defer target.Close()
	w := zip.NewWriter(target)
	for _, f := range source.File {
		if f.Name == "META-INF/MANIFEST.MF" {
			err = copyManifest(w, f)
		} else {
			err = w.Copy(f)
		}
		if err != nil {
			return fmt.Errorf("copy %s: %w", from, err)
		}
	}
	return errors.Join(w.Close(), target.Close())
}

func copyManifest(w *zip.Writer, f *zip.File) error {
	r, err := f.Open()
	if err != nil {
		return err
	}
	defer r.Close()
	text, err := io.ReadAll(r)
	if err != nil {
		return err
	}
	manifest, err := w.Create(f.Name)
	if err != nil {
		return err
	}
	_, err = manifest.Write(classPath.ReplaceAll(text, nil))
	return err
}
