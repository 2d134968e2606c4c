package zookeeper

import (
	"crypto/sha1" //nolint:gosec // ZooKeeper's digest scheme, over a random password
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/quorate-dev/quorate/internal/store/zookeeper/settings"
)

const (
	mainClass = "org.apache.zookeeper.server.quorum.QuorumPeerMain"

	mebibyte = 1 << 20
	// besideHeap is what Java itself and the agent need.
	besideHeap = 160 * mebibyte
	leastHeap  = 32 * mebibyte
	// usualHeap is for a container without a limit, which must not take its node.
	usualHeap = 1024 * mebibyte
)

// java is the image's runtime, and where ZooKeeper's jars are.
type java struct{ program, jars string }

// findJava relies on the stock image having both Java and ZooKeeper's scripts on
// its PATH. No script is run.
func findJava(path string) (java, error) {
	find := func(name string) (string, error) {
		for _, dir := range filepath.SplitList(path) {
			file := filepath.Join(dir, name)
			if info, err := os.Stat(file); err == nil && info.Mode().IsRegular() && filepath.IsAbs(file) {
				return file, nil
			}
		}
		return "", fmt.Errorf("the image has no %s on its PATH, as the stock image of ZooKeeper does", name)
	}
	program, err := find("java")
	if err != nil {
		return java{}, err
	}
	script, err := find("zkServer.sh")
	if err != nil {
		return java{}, err
	}
	if target, err := filepath.EvalSymlinks(script); err == nil {
		script = target
	}
	return java{program: program, jars: filepath.Join(filepath.Dir(script), "..", "lib", "*")}, nil
}

// arguments has the user's options after Quorate's defaults, since the last one counts.
func (d *driver) arguments(j java, config, login string) []string {
	limit, _ := strconv.ParseInt(os.Getenv(settings.MemoryEnv), 10, 64)
	defaults := []string{
		fmt.Sprintf("-Xmx%dm", heap(limit, d.settings.MemoryLimited)/mebibyte),
		// Java would start with a share of the node's memory, and fill it with garbage.
		fmt.Sprintf("-Xms%dm", leastHeap/mebibyte),
		// A server that has run out of memory may have lost any of its threads.
		"-XX:+ExitOnOutOfMemoryError",
		// Optimising code that only starts the server took a quarter of a start's
		// processor time. At twenty times the usual counts, busy code still gets there.
		"-XX:Tier4InvocationThreshold=100000", "-XX:Tier4MinInvocationThreshold=12000",
		"-XX:Tier4CompileThreshold=300000", "-XX:Tier4BackEdgeThreshold=800000",
		// But AES-GCM uses the processor's own instructions only once these two are
		// optimised. Until then a snapshot of 100 MiB costs five times as much to send.
		"-XX:CompileCommand=quiet", optimiseEarly("GHASH::update"), optimiseEarly("CounterMode::crypt"),
		"-Djava.security.properties=" + d.scratch(securityFile),
		"-Dlogback.configurationFile=" + d.scratch(loggingFile),
		"-Dzookeeper.jmx.log4j.disable=true",
	}
	if size, ok := d.settings.Config[bufferKey]; ok {
		defaults = append(defaults, "-D"+bufferKey+"="+size)
	}
	return slices.Concat(defaults, d.settings.JVMOptions, []string{
		"-Dzookeeper.DigestAuthenticationProvider.superDigest=" + digest(login),
		"-cp", j.jars, mainClass, config,
	})
}

// optimiseEarly names a method of Java's ciphers, in the form that Java 11 reads too.
func optimiseEarly(method string) string {
	return "-XX:CompileCommand=option,com.sun.crypto.provider." + method + ",double,CompileThresholdScaling,0.002"
}

// environment leaves out the variables from which Java would take options that nobody has checked.
func environment() []string {
	return slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return name == "JAVA_TOOL_OPTIONS" || name == "JDK_JAVA_OPTIONS" || name == "_JAVA_OPTIONS"
	})
}

// heap is the size for a container that may use limit bytes, or zero if unknown.
func heap(limit int64, inSpec bool) int64 {
	if limit <= 0 {
		return usualHeap
	}
	size := max(leastHeap, min(limit/4*3, limit-besideHeap))
	if !inSpec {
		return min(size, usualHeap)
	}
	return size
}

// digest is how ZooKeeper is told of a login of the form "super:password".
func digest(login string) string {
	sum := sha1.Sum([]byte(login)) //nolint:gosec // see the import
	return superUser + ":" + base64.StdEncoding.EncodeToString(sum[:])
}
