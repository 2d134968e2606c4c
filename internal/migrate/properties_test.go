package migrate_test

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"
	"text/template"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"github.com/quorate-dev/quorate/internal/migrate"
	"github.com/quorate-dev/quorate/internal/migrate/ledger"
)

// visit spells paths as a report does, and has a way to replace each value.
func visit(path string, value any, set func(any), see func(path string, value any, set func(any))) {
	see(path, value, set)
	switch v := value.(type) {
	case object:
		for key, field := range v {
			step := "[" + key + "]"
			if compiled(`^[A-Za-z_]\w*$`).MatchString(key) {
				step = "." + key
			}
			visit(strings.TrimPrefix(path+step, "."), field, func(to any) { v[key] = to }, see)
		}
	case []any:
		for i, item := range v {
			fields, _ := item.(object)
			name, ok := fields["name"].(string)
			if !ok {
				name = strconv.Itoa(i)
			}
			visit(path+"["+name+"]", item, func(to any) { v[i] = to }, see)
		}
	}
}

// covering returns the entries that are about a leaf or a field above it.
func covering(r migrate.Report, leaf string) []ledger.Entry {
	return slices.DeleteFunc(slices.Concat(r.Mapped, r.LeftOut), func(e ledger.Entry) bool {
		return leaf != e.Field && !strings.HasPrefix(leaf, e.Field+".") && !strings.HasPrefix(leaf, e.Field+"[")
	})
}

func isLeaf(value any) bool {
	fields, _ := value.(object)
	items, _ := value.([]any)
	return len(fields)+len(items) == 0
}

func TestEveryFieldOfASampleIsKnownAndListedOnce(t *testing.T) {
	v := newValidator(t)
	for _, path := range sampleFiles(t) {
		s := parse(t, read(t, path))
		done, err := s.convert(t, options)
		must(t, err)
		v.check(t, done)
		visit("", s.source(), nil, func(leaf string, value any, _ func(any)) {
			if got := covering(done.Report, leaf); isLeaf(value) && (len(got) != 1 || got[0].Reason == ledger.Unknown || (got[0].To == "") == (got[0].Reason == "")) {
				t.Errorf("%s: %s has the entries %+v, want one that is mapped or has a reason of its own", path, leaf, got)
			}
		})
		if text := printed(t, done); strings.Contains(text, password) {
			t.Errorf("%s: a secret is in:\n%s", path, text)
		}
	}
}

func TestAFieldFromTheFutureIsNeverDroppedInSilence(t *testing.T) {
	const name, value = "fromTheFuture", "novel"
	for _, path := range sampleFiles(t) {
		s := parse(t, read(t, path))
		visit("", s.source(), nil, func(at string, found any, _ func(any)) {
			fields, ok := found.(object)
			if !ok {
				return
			}
			fields[name] = value
			defer delete(fields, name)
			done, err := s.convert(t, options)
			if err != nil && strings.Contains(err.Error(), "resources must be") {
				return // it is no quantity
			}
			must(t, err)
			manifest, err := json.Marshal(done.Manifest)
			must(t, err)
			leaf := strings.TrimPrefix(at+"."+name, ".")
			got := covering(done.Report, leaf)
			if len(got) != 1 || got[0].To != "" && !bytes.Contains(manifest, []byte(value)) {
				t.Errorf("%s: %s has the entries %+v, and the manifest is %s", path, leaf, got, manifest)
			}
		})
	}
}

// Whatever is in a field, the result is an error or a manifest that the CRD takes.
func TestAnyValueInAnyField(t *testing.T) {
	v := newValidator(t)
	for _, path := range sampleFiles(t) {
		s := parse(t, read(t, path))
		visit("", s.source(), nil, func(at string, was any, set func(any)) {
			if set == nil {
				return
			}
			defer set(was)
			for _, value := range []any{nil, "", "x'; $(y)\n# z", int64(0), int64(70000), []any{nil}} {
				set(value)
				done, err := s.convert(t, options)
				if err != nil {
					continue
				}
				v.check(t, done)
				for _, step := range slices.Concat(done.Report.Before, done.Report.After) {
					if command := strings.Join(step.Commands, " "); strings.Contains(command, "$(y)") {
						t.Errorf("%s: %s has got into the command %s", path, at, command)
					}
				}
			}
		})
	}
}

// runStep has a shell run a pipeline in which kubectl prints its arguments, and returns those of the first.
func runStep(t *testing.T, command string) []string {
	t.Helper()
	first, _, _ := strings.Cut(command, " | kubectl")
	out, err := exec.CommandContext(t.Context(), "sh", "-c", `kubectl() { printf '%s\0' "$@"; }; `+first).Output()
	must(t, err)
	return strings.Split(strings.TrimSuffix(string(out), "\x00"), "\x00")
}

func TestAPrintedCommandCopiesTheKeys(t *testing.T) {
	o := options
	o.Kubectl = []string{`--context=it's $HOME; "odd"`}
	done, err := parse(t, read(t, "testdata/druid.yaml")).convert(t, o)
	must(t, err)
	i := slices.IndexFunc(done.Report.Before, func(s migrate.Step) bool { return strings.Contains(s.Text, "bucket") })
	args := runStep(t, done.Report.Before[i].Commands[0])
	if diff := cmp.Diff([]string{o.Kubectl[0], "-n", "shop", "get", "secret", "orders-bucket", "-o"}, args[:len(args)-1]); diff != "" {
		t.Fatal(diff)
	}
	form, err := template.New("").Parse(strings.TrimPrefix(args[len(args)-1], "go-template="))
	must(t, err)
	render := func(keys ...string) (secret corev1.Secret, err error) {
		data := object{}
		for _, key := range keys {
			data[key] = base64.StdEncoding.EncodeToString([]byte("old " + key))
		}
		var text bytes.Buffer
		must(t, form.Execute(&text, object{"data": data}))
		return secret, json.Unmarshal(text.Bytes(), &secret)
	}
	got, err := render("accessKeyID", "secretAccessKey", "region", "other")
	must(t, err)
	want := map[string][]byte{"AWS_ACCESS_KEY_ID": []byte("old accessKeyID"), "AWS_SECRET_ACCESS_KEY": []byte("old secretAccessKey"), "AWS_REGION": []byte("old region")}
	if diff := cmp.Diff(want, got.Data); diff != "" || got.Name != "orders-imported-bucket" {
		t.Errorf("the Secret %s differs: %s", got.Name, diff)
	}
	if _, err := render("accessKeyID"); err == nil {
		t.Error("a Secret was made although a key is missing")
	}
}

// FuzzFromFile wants -fuzzminimizetime=0 on a short run, which would otherwise go to shrinking one long seed.
func FuzzFromFile(f *testing.F) {
	for _, path := range sampleFiles(f) {
		f.Add(read(f, path))
	}
	v := newValidator(f)
	f.Fuzz(func(t *testing.T, text string) {
		imports, _, err := migrate.FromFile(strings.NewReader(text), nil, options)
		if (err == nil) == (len(imports) == 0) {
			t.Fatalf("got %d imports and the error %v", len(imports), err)
		}
		for _, done := range imports {
			v.check(t, done)
		}
	})
}
