// Package ledger keeps account of what becomes of each field of an object. A field counts
// as mapped only if it has been read, so one that nobody knows of is listed as left out.
// It knows no kind of object, and never puts a value in an entry or an error.
package ledger

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
)

// MaxFields bounds the work on one object.
const MaxFields = 20000

// The reasons for fields of which nothing was said.
const (
	Unknown = "this release of Quorate knows nothing to match it"
	Empty   = "it is empty"
)

// Ledger is the account of one object.
type Ledger struct {
	root   *Field
	parts  []*Field
	fields int
	err    error
}

// Entry says what became of a field and all below it. It has either To or Reason.
type Entry struct {
	Field  string `json:"field"`
	To     string `json:"to,omitempty"`
	Reason string `json:"reason,omitempty"`
}

type fate struct{ to, reason string }

// Open takes decoded JSON.
func Open(object map[string]any) (*Ledger, error) {
	l := &Ledger{}
	if l.root = l.add("", "", object); l.fields > MaxFields {
		return nil, fmt.Errorf("it has more than %d fields", MaxFields)
	}
	return l, nil
}

func (l *Ledger) add(path, key string, value any) *Field {
	f := &Field{ledger: l, path: path, key: key, value: value}
	if l.fields++; l.fields > MaxFields {
		return f
	}
	switch v := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			f.below = append(f.below, l.add(join(path, key), key, v[key]))
		}
	case []any:
		for i, name := range itemNames(v) {
			f.below = append(f.below, l.add(path+"["+name+"]", strconv.Itoa(i), v[i]))
		}
	}
	return f
}

func join(path, key string) string {
	switch {
	case !word.MatchString(key):
		return path + "[" + brief(key) + "]"
	case path == "":
		return key
	}
	return path + "." + key
}

// brief bounds a path, which every field below repeats.
func brief(key string) string {
	const longest = 320
	if runes := []rune(key); len(runes) > longest {
		return string(runes[:longest]) + "..."
	}
	return key
}

// itemNames are the items' own if each has one of its own, and else their positions.
func itemNames(items []any) []string {
	names, seen := make([]string, len(items)), map[string]bool{"": true}
	for i, item := range items {
		fields, _ := item.(map[string]any)
		name, _ := fields["name"].(string)
		names[i], seen[name] = brief(name), true
	}
	if len(seen) <= len(items) {
		for i := range names {
			names[i] = strconv.Itoa(i)
		}
	}
	return names
}

// Root is the whole object.
func (l *Ledger) Root() *Field { return l.root }

// Err is about the first field that could not be read as it was asked for.
func (l *Ledger) Err() error { return l.err }

// Entries covers every leaf exactly once: by itself, or with a field above it that was dealt with as a whole. Parts come last.
func (l *Ledger) Entries() []Entry {
	all := l.root.entries(fate{})
	for _, part := range l.parts {
		all = append(all, part.leafEntry(part.fate))
	}
	return all
}

func (f *Field) entries(above fate) (all []Entry) {
	own := cmp.Or(cmp.Or(f.leader, f).fate, above)
	if len(f.below) == 0 {
		return []Entry{f.leafEntry(own)}
	}
	for _, below := range f.below {
		all = append(all, below.entries(own)...)
	}
	if slices.ContainsFunc(all, func(e Entry) bool { return own != fate{e.To, e.Reason} }) {
		return all
	}
	return []Entry{{f.path, own.to, own.reason}}
}

func (f *Field) leafEntry(own fate) Entry {
	switch {
	case own.reason != "":
		return Entry{Field: f.path, Reason: own.reason}
	case own.to != "" && f.read:
		return Entry{Field: f.path, To: own.to}
	case f.empty():
		return Entry{Field: f.path, Reason: Empty}
	}
	return Entry{Field: f.path, Reason: Unknown}
}
