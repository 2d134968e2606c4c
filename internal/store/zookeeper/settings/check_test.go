package settings_test

import (
	"strings"
	"testing"

	"github.com/quorate-dev/quorate/internal/store/zookeeper/settings"
)

// The end-to-end tests have the long table, which they put to the API server too.

func line(key, value string) settings.Settings {
	return settings.Settings{Config: map[string]string{key: value}}
}

func options(all ...string) settings.Settings { return settings.Settings{JVMOptions: all} }

func TestCheckNamesFieldAndReasonButNoValue(t *testing.T) {
	const password = "hunter2"
	const config, second = "spec.zookeeper.config: ", "spec.zookeeper.jvmOptions[1]: "
	for _, tc := range []struct {
		settings      settings.Settings
		field, reason string
	}{
		{line("a=b", password), config, "is not a key"},
		{line("zookeeper.snapCount", password), config, "leave out the prefix"},
		{line("a", password+"\nskipACL=yes"), config, "line break"},
		{line("a", password+`\`), config, "backslash"},
		{line("a", strings.Repeat(password, 1000)), config, "more than 4096"},
		{line("ssl.keyStore.password", password), config, "use spec.tls"},
		{options("-ea", "a="+password), second, "is not an option"},
		{options("-ea", "-Da="+password+"\r"), second, "line break"},
		{options("-ea", "-Da="+password+" -Db=c"), second, "more than one argument"},
		{options("-ea", "-XX:Flags="+password), second, "the agent must start ZooKeeper"},
		{options("-ea", "-Dzookeeper.DigestAuthenticationProvider.superDigest="+password), second, "able to log in"},
	} {
		err := tc.settings.Check()
		if err == nil || !strings.HasPrefix(err.Error(), tc.field) || !strings.Contains(err.Error(), tc.reason) || strings.Contains(err.Error(), password) {
			t.Errorf("got %v, want %q and %q without the value", err, tc.field, tc.reason)
		}
	}
}

func TestCheckPassesWhatOnlyResemblesAnOwnedSetting(t *testing.T) {
	for _, s := range []settings.Settings{
		{},
		line("clientPortListenBacklog", "100"),
		line("ssl.quorum.ciphersuites", "a, b"),
		options("-Xmx1g", "-Dzookeeper.ssl.protocol=hostnameVerification", "-XX:OnError=kill -9 %p"),
	} {
		if err := s.Check(); err != nil {
			t.Errorf("%+v: %v", s, err)
		}
	}
}

// The message ends up in a status, which must not flap.
func TestCheckNamesTheFirstBadKeyInOrder(t *testing.T) {
	s := settings.Settings{Config: map[string]string{"version": "1", "skipACL": "yes", "dataDir": "/", "peerType": "observer"}}
	for range 20 {
		if err := s.Check(); err == nil || !strings.Contains(err.Error(), "dataDir") {
			t.Fatalf("got %v, want dataDir named", err)
		}
	}
}
