package migrate

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/quorate-dev/quorate/api/v1alpha1"
)

// These hold the heap's size in MiB and options for Java, in one image or another.
var (
	heapVariables = []string{"ZOO_HEAP_SIZE", "ZK_SERVER_HEAP"}
	javaVariables = []string{"JAVA_TOOL_OPTIONS", "JVMFLAGS", "SERVER_JVMFLAGS"}
)

var (
	largestHeap = regexp.MustCompile(`^-(Xmx|XX:MaxHeapSize=)`)
	firstHeap   = regexp.MustCompile(`^-(Xms|XX:(Initial|Min)HeapSize=)`)
	shareOfRAM  = regexp.MustCompile(`^-XX:\w*RAM(Percentage|Fraction)?=`)
)

const heapFollows = "the heap follows the memory limit"

// java takes those variables out of env. It comes after the resources.
func (d *draft) java(env settings) {
	var options []setting
	for _, name := range heapVariables {
		heap := env.take(name)
		if _, err := strconv.ParseUint(heap.value, 10, 20); err == nil && d.spec.Resources.Limits.Memory().IsZero() {
			options = append(options, setting{from: heap.from, value: "-Xmx" + heap.value + "m"})
		} else {
			heap.from.Omit(heapFollows)
		}
	}
	for _, name := range javaVariables {
		options = append(options, d.jvmOptions(env.take(name))...)
	}
	sized := slices.ContainsFunc(options, func(s setting) bool { return largestHeap.MatchString(s.value) })
	for _, s := range options {
		switch {
		case firstHeap.MatchString(s.value) && !sized:
			s.from.Omit(heapFollows + ", and Java does not start if this is more")
		case shareOfRAM.MatchString(s.value):
			s.from.Omit(heapFollows)
		default:
			d.jvmOption(s)
		}
	}
}

// jvmOptions splits a variable, and returns the options that mean the same in the new pods.
func (d *draft) jvmOptions(all setting) (options []setting) {
	if all.from.Omit(inParts); all.opaque && all.value == "" {
		all.from.Omit(unresolved)
		d.warn("The options for Java in %s were not seen. Add them to spec.zookeeper.jvmOptions by hand.", all.from.Path())
	}
	// With quotes, a secret could be cut into words that do not look like one.
	if strings.ContainsAny(all.value, `"'\`) {
		all.from.Omit("it has quotes, which only a shell can read")
		d.warn("The options for Java in %s have quotes. Add them to spec.zookeeper.jvmOptions by hand.", all.from.Path())
		return nil
	}
	for option := range strings.FieldsSeq(longOption.ReplaceAllString(all.value, "$1=$2")) {
		if d.ledger.Err() != nil {
			return nil
		}
		name, value, _ := strings.Cut(option, "=")
		if !strings.HasPrefix(name, "-") {
			all.from.Part("a word that is no option").Omit("each item of spec.zookeeper.jvmOptions holds its own value")
			continue
		}
		if i := strings.IndexAny(name, ":/"); i > 0 && !strings.HasPrefix(name, "-XX:") {
			name, value = name[:i], option[i:]
		}
		part := all.from.Part(name)
		d.noteOwned(strings.TrimPrefix(name, "-Dzookeeper."), setting{value: value})
		switch {
		case strings.ContainsAny(option, "$`"):
			part.Omit(unresolved)
		case strings.Contains(option, "/") && !strings.Contains(name, "timezone") && !strings.HasPrefix(name, "--add-"):
			part.Omit("it names a file of the old pod")
		case looksSecret(name, value):
			part.Omit(d.withhold(part))
		default:
			options = append(options, setting{from: part, value: option})
		}
	}
	return options
}

// longOption has its value in the next word.
var longOption = regexp.MustCompile(`((?:^|\s)--[-\w]+)\s+([^-\s])`)

func (d *draft) jvmOption(s setting) {
	if why := d.trySetting(func(z *v1alpha1.ZooKeeper) { z.JVMOptions = append(z.JVMOptions, v1alpha1.JVMOption(s.value)) }); why != "" {
		s.from.Omit(why)
	} else {
		s.from.Map("spec.zookeeper.jvmOptions")
	}
}
