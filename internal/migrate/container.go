package migrate

import (
	"cmp"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/quorate-dev/quorate/internal/migrate/ledger"
)

const (
	overridden = "another setting overrides it"
	unresolved = "its value is known only inside the pod"
	inParts    = "it holds several settings, each of which is listed by itself"
)

// setting is one of a store's, wherever it was given. Its zero value is one that was not.
type setting struct {
	from  *ledger.Field
	value string
	// opaque means that value is not all of it, as when it comes from a Secret, which is then named.
	opaque bool
	secret keyRef
}

func textSetting(f *ledger.Field, fallback string) setting {
	return setting{from: f, value: cmp.Or(f.Text(), fallback)}
}

func (s setting) given() bool { return s.value != "" || s.opaque }

func (s setting) on() bool {
	return slices.Contains([]string{"true", "t", "yes", "1"}, strings.ToLower(s.value))
}

func (s setting) port() int32 {
	n, _ := strconv.ParseUint(s.value, 10, 16)
	return int32(n)
}

type settings map[string]setting

// set lets the later of two win.
func (all settings) set(name string, s setting) {
	all[name].from.Omit(overridden)
	all[name] = s
}

// take is for a setting that needs nothing more.
func (all settings) take(name string) setting {
	s := all[name]
	delete(all, name)
	return s
}

func (all settings) names() []string { return slices.Sorted(maps.Keys(all)) }

// container is the one in which a StatefulSet runs the store.
type container struct {
	*draft
	podSpec, field *ledger.Field
	// env loses each variable that a store's reader takes.
	env settings
	// literal has the variables whose values are known.
	literal map[string]string
	// expanded counts the bytes that have been put in for references to them.
	expanded int
	// partial means that some of its settings were not read, so that the lack of one says nothing.
	partial bool
}

var reference = regexp.MustCompile(`\$(\(\w+\)|\{\w+\}|\w+)`)

func newContainer(d *draft, pod, field *ledger.Field) *container {
	c := &container{draft: d, podSpec: pod, field: field, env: settings{}, literal: map[string]string{}}
	for _, item := range field.At("envFrom").Items() {
		c.readEnvFrom(item)
	}
	for _, item := range field.At("env").Items() {
		name, from := item.At("name").Text(), item.At("valueFrom")
		s := c.expand(item, item.At("value").Text())
		if from.Exists() {
			s = setting{from: item, opaque: true, secret: keyRef{from.Get("secretKeyRef.name").Text(), from.Get("secretKeyRef.key").Text()}}
			if value, seen := c.near.configMap(from.Get("configMapKeyRef.name").Text())[from.Get("configMapKeyRef.key").Text()]; seen {
				s = setting{from: item, value: value}
			}
		}
		c.setEnv(name, s)
	}
	return c
}

const byScript = "A script starts the store, and was read only for plain settings"

func (c *container) missed(what string) {
	c.partial = true
	c.warn("%s. Compare the old settings with the manifest by hand.", what)
}

func (c *container) setEnv(name string, s setting) {
	c.env.set(name, s)
	if delete(c.literal, name); !s.opaque && !looksSecret(name, s.value) {
		c.literal[name] = s.value
	}
}

func (c *container) readEnvFrom(item *ledger.Field) {
	prefix, secret := item.At("prefix").Text(), item.Get("secretRef.name").Text()
	plain, hidden := c.near.configMap(item.Get("configMapRef.name").Text()), c.near.secret(secret)
	if item.Omit(inParts); plain == nil && hidden == nil {
		item.Omit("what it refers to was not seen")
		c.missed("The variables of " + item.Path() + " were not seen")
	}
	if c.ledger.Err() != nil {
		return
	}
	for _, key := range slices.Sorted(maps.Keys(plain)) {
		c.setEnv(prefix+key, setting{from: item.Part(prefix + key), value: plain[key]})
	}
	for _, key := range slices.Sorted(maps.Keys(hidden)) {
		c.setEnv(prefix+key, setting{from: item.Part(prefix + key), opaque: true, secret: keyRef{secret, key}})
	}
}

// expand fills in the variables that are known and no secret, as the kubelet or a shell would.
func (c *container) expand(from *ledger.Field, text string) setting {
	// Variables that repeat each other would otherwise grow as aliases do.
	const most = 1 << 20
	text = reference.ReplaceAllStringFunc(text, func(ref string) string {
		if value, known := c.literal[strings.Trim(ref, "$(){}")]; known && c.expanded+len(value) <= most {
			c.expanded += len(value)
			return value
		}
		return ref
	})
	return setting{from: from, value: text, opaque: strings.ContainsAny(text, "$`")}
}

// words are its command and arguments. One with white space in it is a script.
func (c *container) words() []*ledger.Field {
	c.field.OmitEach(ownStop, "command", "args")
	return slices.Concat(c.field.At("command").Items(), c.field.At("args").Items())
}

func (c *container) isBitnami() bool {
	_, debug := c.literal["BITNAMI_DEBUG"]
	return debug || strings.Contains(c.field.At("image").Text(), "bitnami")
}

// mounted is where a file comes from: a key of a Secret or of a ConfigMap, or neither.
type mounted struct {
	mount     *ledger.Field
	secret    keyRef
	configMap struct{ name, key string }
}

// locate follows the deepest mount that has a file.
func (c *container) locate(file string) (found mounted) {
	var inside string
	deepest := -1
	for _, m := range c.field.At("volumeMounts").Items() {
		at := path.Clean(m.At("mountPath").Text())
		if rest, ok := strings.CutPrefix(path.Clean(file)+"/", at+"/"); ok && len(at) > deepest {
			found.mount, deepest, inside = m, len(at), path.Join(m.At("subPath").Text(), rest)
		}
	}
	volume := c.volume(found.mount.At("name").Text())
	for _, source := range append([]*ledger.Field{volume}, volume.Get("projected.sources").Items()...) {
		secret, plain := source.At("secret"), source.At("configMap")
		name := cmp.Or(secret.At("secretName").Text(), secret.At("name").Text())
		// Of several Secrets in one folder, the one that is seen to have the key wins.
		if key := keyAt(secret, inside); key != "" && (!found.secret.known() || c.near.secret(name)[key] != nil) {
			found.secret = keyRef{name, key}
		}
		if key := keyAt(plain, inside); key != "" {
			found.configMap.name, found.configMap.key = plain.At("name").Text(), key
		}
	}
	return found
}

func (c *container) volume(name string) *ledger.Field {
	for _, v := range c.podSpec.At("volumes").Items() {
		if name != "" && v.At("name").Text() == name {
			return v
		}
	}
	return nil
}

// keyAt is the key that a volume's source shows at a path.
func keyAt(source *ledger.Field, file string) string {
	items := source.At("items").Items()
	for _, item := range items {
		if path.Clean(item.At("path").Text()) == file {
			return item.At("key").Text()
		}
	}
	if !source.Exists() || len(items) > 0 {
		return ""
	}
	return file
}

// readFile returns the first of several files that is in a ConfigMap which is seen, and its mount.
func (c *container) readFile(files ...string) (text string, mount *ledger.Field) {
	var unseen string
	for _, file := range files {
		m := c.locate(file)
		data := c.near.configMap(m.configMap.name)
		if text, ok := data[m.configMap.key]; ok {
			return text, m.mount
		}
		if data == nil {
			unseen = cmp.Or(unseen, m.configMap.name, m.secret.secret)
		}
	}
	if unseen != "" {
		c.missed("A file of settings may be in " + unseen + ", which was not read")
	}
	return "", nil
}

// isLiteral reports whether a variable's value is written out in the container.
func (c *container) isLiteral(variable *ledger.Field) bool {
	return slices.Contains(c.field.At("env").Items(), variable) && !variable.At("valueFrom").Exists()
}

// runtimeVariables mean the same in any image.
var runtimeVariables = []string{"TZ", "GOMAXPROCS", "GOMEMLIMIT", "GOGC", "GODEBUG", "MALLOC_ARENA_MAX"}

var passwordVariable = regexp.MustCompile(`(?i)(passw(or)?ds?|secret|token)$`)

// convertRest takes the variables that no store's reader has.
func (c *container) convertRest() {
	for _, name := range c.env.names() {
		s := c.env[name]
		switch {
		case slices.Contains(runtimeVariables, name) && slices.Contains(c.field.At("env").Items(), s.from):
			c.storeEnv(s.from, c.field.At("name").Text())
		case passwordVariable.MatchString(name) && looksSecret(name, s.value):
			s.from.Omit(c.withhold(s.from))
		default:
			s.from.Omit("it is for the old image's scripts and tools, which do not run")
		}
	}
}
