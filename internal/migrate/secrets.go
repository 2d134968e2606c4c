package migrate

import (
	"fmt"
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/quorate-dev/quorate/api/v1alpha1"
	"github.com/quorate-dev/quorate/internal/migrate/ledger"
)

const (
	mayBeSecret  = "it may hold a secret, and none is ever printed"
	tellingWords = `secret|pass|pwd|pw\b|token|cred|digest|jaas|key|bearer|dsn|authorization|auth\b|auth_`
)

var (
	tellingName = regexp.MustCompile(`(?i)` + tellingWords)
	// tellingValue finds a login before an address or after a flag, a webhook's URL, a private key, a JAAS file's
	// entries, and a telling name that is given a value: as a setting, a flag or an element.
	tellingValue = regexp.MustCompile(`(?i)://[^/\s]*@|\w:[^/\s]+@[-\w.]+([(/\s]|:\d{2,5}\b|$)|://\S*hook|` +
		`PRIVATE KEY|AGE-SECRET-KEY|\b(bearer|basic) \S|[?&]sig=|(` + tellingWords + `)[-\w.]*["'\\]*\s*[=:>]|` +
		`(^|\s)(-u|--?user\S*)[ =]?\S*:|(^|\s)-[-\w.]*(` + tellingWords + `)[-\w.]*\s+[^-\s]|LoginModule|\buser_\S+\s*=`)
	loginName   = regexp.MustCompile(`(?i)user|login`)
	switchValue = regexp.MustCompile(`(?i)^(true|false|yes|no|)$`)
)

// looksSecret errs on the side of yes.
func looksSecret(name, value string) bool {
	return !switchValue.MatchString(value) &&
		(tellingName.MatchString(name) || tellingValue.MatchString(value) || loginName.MatchString(name) && strings.Contains(value, ":"))
}

// withhold returns the reason for a field that looksSecret.
func (d *draft) withhold(f *ledger.Field) string {
	d.warn("%s may hold a secret, and is left out. Put that in a Secret, or add it by hand if it is none.", f.Path())
	return mayBeSecret
}

// keyRef is a key of a Secret. Its zero value is one that is not known.
type keyRef struct{ secret, key string }

func (r keyRef) known() bool { return isName(r.secret) && len(validation.IsConfigMapKey(r.key)) == 0 }

// secretName reads a reference to a Secret, which both tools look for in their own namespace whatever it says.
func secretName(ref *ledger.Field) string {
	name := ref.At("name").Text()
	if name != "" && !isName(name) {
		ref.At("name").Reject("the name of a Secret")
		return ""
	}
	ref.At("namespace").Omit("a pod takes Secrets only from its own namespace")
	return name
}

// copied is one key of a Secret that is made from another.
type copied struct {
	to, from string
	optional bool
}

// newSecret names one that the user is to make.
func (d *draft) newSecret(purpose string) v1alpha1.ObjectName {
	return v1alpha1.ObjectName(d.cluster.GetName() + "-imported-" + purpose)
}

// secretWith returns a Secret that has the keys under the names which Quorate wants: the old one, or else a copy.
func (d *draft) secretWith(purpose, what, old string, keys ...copied) v1alpha1.ObjectName {
	same, data := true, ""
	for _, k := range keys {
		same = same && k.to == k.from
		if k.optional {
			data += fmt.Sprintf(`{{with index .data %q}},%q:"{{.}}"{{end}}`, k.from, k.to)
		} else {
			data += fmt.Sprintf(`,%q:"{{index .data %q}}"`, k.to, k.from)
		}
	}
	if key := d.lackedKey(old, keys); key != "" {
		d.warn("Secret %s lacks the key %s, which should hold %s.", old, key, what)
	}
	if same {
		return v1alpha1.ObjectName(old)
	}
	name := d.newSecret(purpose)
	// The values stay in base64 and in the pipe. A key that is missing gives text that is no base64, and so fails.
	template := fmt.Sprintf(`{"apiVersion":"v1","kind":"Secret","metadata":{"name":%q},"data":{%s}}`, name, strings.TrimPrefix(data, ","))
	d.before(fmt.Sprintf("Copy %s from Secret %s to the keys that Quorate reads. This shows no value, and the copy does not follow later changes.", what, old),
		d.kubectl("get", "secret", old, "-o", "go-template="+template)+" | "+d.kubectl("create", "-f", "-"))
	return name
}

// lackedKey is the first that is needed and not in a Secret, if that is seen.
func (d *draft) lackedKey(secret string, keys []copied) string {
	data := d.near.secret(secret)
	for _, k := range keys {
		if data != nil && !k.optional && data[k.from] == nil {
			return k.from
		}
	}
	return ""
}

// secretFromLiteral has the user move a variable's value out of the old StatefulSet. list is containers or initContainers.
func (d *draft) secretFromLiteral(name v1alpha1.ObjectName, key, list, container string, v corev1.EnvVar) {
	variable := v.Name
	text := fmt.Sprintf("The value of %s is written out in the source. Put it in Secret %s, under the key %s.", variable, name, key)
	// One that refers to other variables is not yet what the container gets.
	if strings.Contains(v.Value, "$(") || !isName(container) || len(validation.IsEnvVarName(variable)) > 0 {
		d.before(text)
		return
	}
	value := fmt.Sprintf(`jsonpath={.spec.template.spec.%s[?(@.name==%q)].env[?(@.name==%q)].value}`, list, container, variable)
	d.before(text+" This does so without showing it.", d.kubectl("get", "statefulset", d.oldName(), "-o", value)+" | "+
		d.kubectl("create", "secret", "generic", string(name), "--from-file="+key+"=/dev/stdin"))
}
