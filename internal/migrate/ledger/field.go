package ledger

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	strictjson "sigs.k8s.io/json"
)

var word = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]{0,99}$`)

// Field is a place in the object. Nil is one that is absent, and every method takes that.
type Field struct {
	ledger    *Ledger
	path, key string
	value     any
	below     []*Field
	read      bool
	fate      fate
	leader    *Field
}

// Exists is false for null too.
func (f *Field) Exists() bool { return f != nil && f.value != nil }

func (f *Field) empty() bool {
	switch f.value.(type) {
	case nil, map[string]any, []any:
		return len(f.below) == 0
	}
	return f.value == ""
}

// Path is how entries name it.
func (f *Field) Path() string {
	if f == nil {
		return ""
	}
	return f.path
}

// Key is its name in the mapping that has it.
func (f *Field) Key() string {
	if f == nil {
		return ""
	}
	return f.key
}

// Reject makes the object unusable, for a value that its own tool would not have taken either.
func (f *Field) Reject(want string) {
	if f != nil && f.ledger.err == nil {
		f.ledger.err = fmt.Errorf("%s must be %s", f.path, want)
	}
}

// Get follows keys with dots between.
func (f *Field) Get(path string) *Field {
	for key := range strings.SplitSeq(path, ".") {
		f = f.At(key)
	}
	return f
}

// At follows one key, which may have dots.
func (f *Field) At(key string) *Field {
	fields := f.Fields()
	if i, ok := slices.BinarySearchFunc(fields, key, func(f *Field, key string) int { return strings.Compare(f.key, key) }); ok {
		return fields[i]
	}
	return nil
}

// Fields are those of a mapping, in the order of their keys.
func (f *Field) Fields() []*Field { return within[map[string]any](f, "a mapping") }

// Items are those of a list.
func (f *Field) Items() []*Field { return within[[]any](f, "a list") }

func within[T any](f *Field, want string) []*Field {
	if !f.Exists() {
		return nil
	}
	if _, ok := f.value.(T); !ok {
		f.Reject(want)
		return nil
	}
	return f.below
}

// Text also takes a whole number or a boolean. A fraction may have lost digits, as 3.10 does.
func (f *Field) Text() string {
	if !f.Exists() {
		return ""
	}
	switch f.read = true; f.value.(type) {
	case string, int64, bool:
		return fmt.Sprint(f.value)
	}
	f.Reject("text; a number with a point goes in quotes")
	return ""
}

// Int is never negative, and is fallback if the field is absent.
func (f *Field) Int(fallback int32) int32 {
	if !f.Exists() {
		return fallback
	}
	f.read = true
	n, err := strconv.ParseFloat(fmt.Sprint(f.value), 64)
	if err != nil || n < 0 || n > math.MaxInt32 || n != math.Trunc(n) {
		f.Reject("a whole number from 0")
		return fallback
	}
	return int32(n)
}

// Bool is fallback if the field is absent.
func (f *Field) Bool(fallback bool) bool {
	if !f.Exists() {
		return fallback
	}
	truth, err := strconv.ParseBool(f.Text())
	if err != nil {
		f.Reject("true or false")
	}
	return truth
}

// Decode reads all below a field that T has a place for. It is the zero value if the field is absent.
func Decode[T any](f *Field) (value T) {
	if !f.Exists() {
		return value
	}
	const mostUnknown = 100 // the decoder stops counting there
	raw, err := json.Marshal(f.value)
	if _, isQuantity := any(value).(resource.Quantity); err != nil || f.endless(isQuantity) {
		f.Reject("free of quantities that are out of range")
		return value
	}
	strays, err := strictjson.UnmarshalStrict(raw, &value, strictjson.DisallowUnknownFields)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field != "" {
		f.Reject(fmt.Sprintf("what Kubernetes takes, which in %s is of the type %s", wrong.Field, wrong.Type))
		return *new(T)
	}
	if err != nil || len(strays) >= mostUnknown {
		f.Reject(strings.NewReplacer("*", "", "v1.", "", "resource.", "").Replace(fmt.Sprintf("what Kubernetes takes for a %T", value)))
		return *new(T)
	}
	unknown := map[string]bool{}
	for _, stray := range strays {
		if at, ok := errors.AsType[strictjson.FieldError](stray); ok {
			unknown[at.FieldPath()] = true
		}
	}
	f.markRead("", unknown)
	return value
}

var longExponent = regexp.MustCompile(`[eE][-+]?[0-9]{3}`)

// endless finds a quantity such as 1e-999999999, over which its parser would take hours.
func (f *Field) endless(isQuantity bool) bool {
	isQuantity = isQuantity || slices.Contains([]string{"requests", "limits", "sizeLimit", "divisor"}, f.key)
	if len(f.below) == 0 {
		const longest = 64
		text := fmt.Sprint(f.value)
		return isQuantity && (len(text) > longest || longExponent.MatchString(text))
	}
	return slices.ContainsFunc(f.below, func(below *Field) bool { return below.endless(isQuantity) })
}

// markRead spells paths as the decoder does.
func (f *Field) markRead(path string, unknown map[string]bool) {
	if unknown[strings.TrimPrefix(path, ".")] {
		return
	}
	f.read = true
	for _, below := range f.below {
		if _, isList := f.value.([]any); isList {
			below.markRead(path+"["+below.key+"]", unknown)
		} else {
			below.markRead(path+"."+below.key, unknown)
		}
	}
}

// Part is one of several settings that a field holds or leads to, such as a flag in a script. It gets an entry of its own.
func (f *Field) Part(name string) *Field {
	if f == nil {
		return nil
	}
	if f.ledger.fields++; f.ledger.fields > MaxFields {
		f.Reject(fmt.Sprintf("short enough to keep the object under %d settings", MaxFields))
		return nil
	}
	part := &Field{ledger: f.ledger, path: f.path + "(" + brief(name) + ")", key: name, value: name, read: true}
	f.ledger.parts = append(f.ledger.parts, part)
	return part
}

// Map says where all that has been read of a field has gone. What is said of a field below it counts first.
func (f *Field) Map(to string) {
	if f != nil {
		f.fate = fate{to: to}
	}
}

// Omit says why a field is left out.
func (f *Field) Omit(reason string) {
	if f != nil {
		f.fate = fate{reason: reason}
	}
}

// Follow gives a field whatever fate another comes to have, as a flag's value shares the flag's.
func (f *Field) Follow(leader *Field) {
	if f != nil {
		f.leader = leader
	}
}

// OmitEach omits the fields at several paths below.
func (f *Field) OmitEach(reason string, paths ...string) {
	for _, path := range paths {
		f.Get(path).Omit(reason)
	}
}
