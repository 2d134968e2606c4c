package zookeeper

import (
	"slices"
	"strings"
	"testing"

	"github.com/quorate-dev/quorate/internal/store/zookeeper/settings"
)

func TestAnOptionIsNotOverriddenByADefault(t *testing.T) {
	d := &driver{settings: settings.Settings{JVMOptions: []string{"-Dzookeeper.cnxTimeout=9", "-Dzookeeper.initLimit=9"}}}
	if got := strings.Join(d.configLines(), " "); strings.Contains(got, "cnxTimeout") || !strings.Contains(got, "initLimit=60") {
		t.Errorf("got %s, want no cnxTimeout, and the initLimit that only this file can set", got)
	}
}

func TestJavaTakesNoOptionsFromTheEnvironment(t *testing.T) {
	t.Setenv("_JAVA_OPTIONS", "-Xmx1m")
	t.Setenv("TZ", "UTC")
	if got := environment(); slices.Contains(got, "_JAVA_OPTIONS=-Xmx1m") || !slices.Contains(got, "TZ=UTC") {
		t.Error("want TZ to be passed on, and _JAVA_OPTIONS not")
	}
}

func TestTheHeapFollowsTheLimit(t *testing.T) {
	for _, test := range []struct {
		limit  int64
		inSpec bool
		want   int64
	}{{0, false, 1024}, {64, true, 32}, {256, true, 96}, {1024, true, 768}, {8192, true, 6144}, {8192, false, 1024}, {512, false, 352}} {
		if got := heap(test.limit*mebibyte, test.inSpec) / mebibyte; got != test.want {
			t.Errorf("heap(%dMi, %t) = %dMi, want %dMi", test.limit, test.inSpec, got, test.want)
		}
	}
}
