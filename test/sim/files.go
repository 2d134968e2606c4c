package sim

import (
	"bytes"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/quorate-dev/quorate/internal/member"
	"github.com/quorate-dev/quorate/internal/pki"
)

// kubeletSync is how long a Secret takes to reach a pod that nothing else changes.
const kubeletSync = time.Minute

// files are a Secret's, as a pod has them.
type files = map[string][]byte

// mount is a seat's Secret in its pod.
type mount struct {
	secret string
	files  files
	// loaded are the files with which the store started.
	loaded files
	// synced is when the kubelet last looked, and annotations are the pod's at that time.
	synced      time.Time
	annotations map[string]string
}

// tendFiles is the kubelet, and the agent's report on what that brings.
func (a *agent) tendFiles() {
	m := &a.mount
	pod, exists := a.w.pod(a.config.Seat)
	if secret, ok := find[*corev1.Secret](a.w.api, m.secret); ok && exists && a.w.stoppable(a) &&
		(a.w.now.Sub(m.synced) >= kubeletSync || !maps.Equal(pod.Annotations, m.annotations)) {
		m.files, m.synced, m.annotations = secret.Data, a.w.now, pod.Annotations
	}
	a.report.Edition, a.report.Unloaded = string(m.files[member.EditionFile]), ""
	for _, name := range []string{member.PeerCAFile, member.ClientCAFile, member.AcceptPlainFile, member.DialPlainFile} {
		if a.running != nil && (name != member.DialPlainFile || a.w.store.noHandOver) && !bytes.Equal(m.files[name], m.loaded[name]) {
			a.report.Unloaded = name
		}
	}
}

// trustWatch holds a rotation to its promise, from when a script asks for that.
type trustWatch struct {
	// firstClient is the clients' Secret at that time.
	firstClient files
	// operator is the keyring with which it last called the agents.
	operator *pki.Keyring
	parsed   map[string]pki.Chain
}

func (w *World) clientFiles() files {
	if secret, ok := find[*corev1.Secret](w.api, name+"-client"); ok {
		return secret.Data
	}
	return nil
}

func (w *World) watchTrust(string) error {
	w.trust.firstClient, w.trust.parsed = w.clientFiles(), map[string]pki.Chain{}
	return nil
}

// accepts goes by names alone, since no two CAs have the same.
func (t *trustWatch) accepts(cas, cert []byte) bool {
	parse := func(text []byte) pki.Chain {
		if t.parsed[string(text)] == nil {
			t.parsed[string(text)], _ = pki.ParseChain(text)
		}
		return t.parsed[string(text)]
	}
	issuer := parse(cert)[0].RawIssuer
	for _, ca := range parse(cas) {
		if bytes.Equal(ca.RawSubject, issuer) {
			return true
		}
	}
	return false
}

func (t *trustWatch) letsIn(a *agent, client files) bool {
	return t.accepts(a.mount.loaded[member.ClientCAFile], client[corev1.TLSCertKey]) && t.accepts(client["ca.crt"], a.mount.files[member.ServerCertFile])
}

// checkTrust wants all who need to speak to accept each other, at every moment.
func (w *World) checkTrust() {
	t := &w.trust
	if t.parsed == nil {
		return
	}
	running := slices.DeleteFunc(sorted(w.agents), func(a *agent) bool { return a.running == nil })
	for _, a := range running {
		own := a.mount.files
		switch {
		case !t.letsIn(a, w.clientFiles()):
			w.violate(2, "%s and the published client do not accept each other", a.config.Seat)
		case !t.accepts(a.mount.loaded[member.ClientCAFile], own[member.AdminCertFile]):
			w.violate(2, "%s refuses its own agent", a.config.Seat)
		case !t.accepts(t.operator.Published(), own[member.AgentCertFile]) || !t.accepts(own[member.AgentCAFile], t.operator.Signer().Pair().Cert):
			w.violate(2, "%s and the operator do not accept each other", a.config.Seat)
		}
		for _, b := range running {
			if !t.accepts(a.mount.loaded[member.PeerCAFile], b.mount.files[member.PeerCertFile]) ||
				!t.accepts(own[member.AgentCAFile], b.mount.files[member.AgentCertFile]) {
				w.violate(2, "%s refuses %s", a.config.Seat, b.config.Seat)
			}
		}
	}
}

// putSecret makes or overwrites one of the user's, from NAME=CONTENT. The content is "ca", "server", "client", "junk",
// a password, or "sound" for a CA unless it has one.
func (w *World) putSecret(text string) error {
	secretName, content, _ := strings.Cut(text, "=")
	data := files{corev1.BasicAuthPasswordKey: []byte(content)}
	if old, ok := find[*corev1.Secret](w.api, secretName); content == "sound" && ok && old.Data["ca.crt"] != nil {
		return nil
	}
	switch content {
	case "ca", "server", "client", "sound":
		ca, err := pki.NewCA("the user's", w.now)
		if err != nil {
			return err
		}
		pair := ca.Pair()
		if leaf := (pki.Leaf{CommonName: "theirs", Server: content == "server", Client: content == "client"}); leaf.Server || leaf.Client {
			if pair, err = ca.Issue(leaf, w.now, time.Hour); err != nil {
				return err
			}
		}
		data = files{corev1.TLSCertKey: pair.Cert, corev1.TLSPrivateKeyKey: pair.Key, "ca.crt": ca.Pair().Cert}
	case "junk":
		data = files{corev1.TLSCertKey: []byte("junk"), corev1.TLSPrivateKeyKey: []byte("junk")}
	}
	secret := &corev1.Secret{Data: data}
	secret.Namespace, secret.Name = namespace, secretName
	if change(w, secretName, func(s *corev1.Secret) { s.Data = data }) == nil {
		return nil
	}
	return w.api.create(secret)
}
