package settings

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// The limits of the resource's schema, which needs them to bound the cost of its rules.
const (
	maxEntries      = 64
	maxValueLength  = 4096
	maxOptionLength = 1024
)

// The API server refuses the same. This is for a spec that it never saw.
var (
	keyForm = regexp.MustCompile(`^[A-Za-z0-9][-A-Za-z0-9_.]{0,127}$`)

	ownedKeys = []struct {
		pattern *regexp.Regexp
		why     string
	}{
		{
			whole(`data(Log)?Dir|dynamicConfigFile.*|server[.].*|group.*|weight.*|version|peerType|electionAlg|standaloneEnabled|` +
				`reconfigEnabled|oraclePath|quorumListenOnAllIPs|multiAddress[.].*|observerMasterPort|` +
				`(clientPort|secureClientPort)(Address)?|electionPortBindRetry|leaderServes`),
			"it decides who a member is and where it listens",
		},
		{
			whole(`ssl[.](quorum[.])?(keyStore.*|trustStore.*|clientAuth|.*[hH]ostnameVerification|authProvider|context[.].*)|` +
				`sslQuorum.*|(client[.])?portUnification|client[.]certReload|serverCnxnFactory`),
			"use spec.tls",
		},
		{
			whole(`skipACL|forceSync|(observer[.])?syncEnabled|(db|datadir)[.]autocreate|snapshot[.](trust[.]empty|compression[.]method)|testingonly[.].*`),
			"repair is safe only with Quorate's value",
		},
		{
			whole(`DigestAuthenticationProvider[.].*|enforce[.]auth[.].*|sessionRequireClientSASLAuth`),
			"the agent must be able to log in",
		},
		{whole(`admin[.].*`), "the admin server shows secrets to anyone, and stays off"},
	}

	// ownedOptions would have Java run something else, or read options that nobody has checked.
	ownedOptions = whole(`-(cp|classpath|jar|m|p|d|version|h|help|[?]|X)|` +
		`--(class-path|module|source|version|help|help-extra|dry-run|list-modules|describe-module|validate-modules)(=.*)?|` +
		`-XX:(Flags|VMOptionsFile)=.*|-Djava[.]class[.]path(=.*)?`)

	// severalOptions is a command line in one item. Java would take all that
	// follows a first property for its value.
	severalOptions = regexp.MustCompile(`^[^=]* | -[DX]`)
)

func whole(pattern string) *regexp.Regexp { return regexp.MustCompile("^(" + pattern + ")$") }

// Check returns the first setting that Quorate cannot pass on, with the reason.
func (s Settings) Check() error {
	switch {
	case len(s.Config) > maxEntries:
		return fmt.Errorf("spec.zookeeper.config: it may have at most %d keys", maxEntries)
	case len(s.JVMOptions) > maxEntries:
		return fmt.Errorf("spec.zookeeper.jvmOptions: it may have at most %d items", maxEntries)
	}
	for _, key := range slices.Sorted(maps.Keys(s.Config)) {
		if err := checkLine(key, s.Config[key]); err != nil {
			return fmt.Errorf("spec.zookeeper.config: %w", err)
		}
	}
	for i, option := range s.JVMOptions {
		if err := checkOption(option); err != nil {
			return fmt.Errorf("spec.zookeeper.jvmOptions[%d]: %w", i, err)
		}
	}
	return nil
}

// checkLine never quotes a value, which may be a password.
func checkLine(key, value string) error {
	switch {
	case !keyForm.MatchString(key):
		return fmt.Errorf("%q is not a key: it may hold only letters, digits, '.', '-' and '_'", key)
	case strings.HasPrefix(key, "zookeeper."):
		return fmt.Errorf("the key %s would be ignored: leave out the prefix 'zookeeper.'", key)
	case utf8.RuneCountInString(value) > maxValueLength:
		return fmt.Errorf("the value of %s may not be more than %d characters", key, maxValueLength)
	case strings.ContainsFunc(value, breaksLine):
		return fmt.Errorf("the value of %s holds a line break or another control character", key)
	case strings.Contains(value, `\`):
		return fmt.Errorf("the value of %s holds a backslash, which ZooKeeper garbles when it rewrites zoo.cfg", key)
	}
	return checkOwner(key)
}

func checkOption(option string) error {
	name, _, _ := strings.Cut(option, "=")
	switch {
	case utf8.RuneCountInString(option) > maxOptionLength:
		return fmt.Errorf("it may not be more than %d characters", maxOptionLength)
	case strings.ContainsFunc(option, breaksLine):
		return fmt.Errorf("%q holds a line break or another control character", name)
	case !strings.HasPrefix(option, "-"):
		return fmt.Errorf("%q is not an option: each starts with '-', and holds its own value", name)
	case severalOptions.MatchString(option):
		return fmt.Errorf("%q is more than one argument: give each option its own item, with '=' before a value", name)
	case ownedOptions.MatchString(option):
		return fmt.Errorf("the option %s is Quorate's: the agent must start ZooKeeper", name)
	case name == "-Dzookeeper.4lw.commands.whitelist":
		return fmt.Errorf("the option %s would be ignored: use spec.zookeeper.config", name)
	}
	// ZooKeeper reads most keys of zoo.cfg as properties too.
	if key, ok := strings.CutPrefix(name, "-Dzookeeper."); ok {
		return checkOwner(key)
	}
	return nil
}

func checkOwner(key string) error {
	for _, owned := range ownedKeys {
		if owned.pattern.MatchString(key) {
			return fmt.Errorf("the key %s is Quorate's: %s", key, owned.why)
		}
	}
	return nil
}

func breaksLine(r rune) bool { return unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp) }
