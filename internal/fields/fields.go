// Package fields lists the values in a struct of settings under their TOML keys, so that settings can be compared and hashed.
//
// The names of a comparison's folders are hashes of keys and values, so the form of a value cannot change.
package fields

import (
	"cmp"
	"encoding"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
)

// A Field is one setting.
type Field struct {
	Table string // such as "network.layers"; empty at the top
	Item  int    // counts from 1 in a list of tables, and is 0 elsewhere
	Key   string
	Value string
	Zero  bool // it is its type's zero value, or an empty list

	Comment string // what it means, from its tag
}

// Path returns the key with its tables, such as "pairwise.weight".
func (f Field) Path() string { return strings.TrimPrefix(f.Table+"."+f.Key, ".") }

// String returns the setting as a message shows it.
func (f Field) String() string {
	text := f.Path() + " = " + f.Value
	if f.Item > 0 {
		text += fmt.Sprintf(" in entry %d", f.Item)
	}
	return text
}

// Of returns the fields of a struct in their order, and after them those of its tables. It leaves out the tag "-".
func Of[Settings any](settings Settings) []Field {
	values, tables := walk(reflect.ValueOf(settings), "", 0)
	return append(values, tables...)
}

func walk(v reflect.Value, table string, item int) (values, tables []Field) {
	addTable := func(v reflect.Value, key string, index int) {
		own, inner := walk(v, strings.TrimPrefix(table+"."+key, "."), index)
		tables = append(append(tables, own...), inner...)
	}
	for field, value := range v.Fields() {
		key, _, _ := strings.Cut(field.Tag.Get("toml"), ",")
		switch name := cmp.Or(key, field.Name); {
		case key == "-" || !field.IsExported():
		case field.Anonymous && key == "" && isTable(field.Type):
			own, inner := walk(value, table, item)
			values, tables = append(values, own...), append(tables, inner...)
		case isTable(field.Type):
			addTable(value, name, item)
		case value.Kind() == reflect.Slice && !isText(field.Type) && isTable(field.Type.Elem()):
			for i := range value.Len() {
				addTable(value.Index(i), name, i+1)
			}
		default:
			zero := value.IsZero() || value.Kind() == reflect.Slice && value.Len() == 0
			values = append(values, Field{table, item, name, format(value), zero, field.Tag.Get("comment")})
		}
	}
	return values, tables
}

func isText(t reflect.Type) bool { return t.Implements(reflect.TypeFor[encoding.TextMarshaler]()) }

func isTable(t reflect.Type) bool { return t.Kind() == reflect.Struct && !isText(t) }

func format(v reflect.Value) string {
	if v.Kind() == reflect.Pointer && !v.IsNil() {
		return format(v.Elem())
	}
	if marshaler, ok := reflect.TypeAssert[encoding.TextMarshaler](v); ok && v.Kind() != reflect.Pointer {
		text, _ := marshaler.MarshalText() // settings that cannot be written are refused before they are compared
		return quote(string(text))
	}
	switch v.Kind() {
	case reflect.String:
		return quote(v.String())
	case reflect.Float32, reflect.Float64:
		text := strconv.FormatFloat(v.Float(), 'f', -1, v.Type().Bits())
		if !strings.Contains(text, ".") {
			text += ".0"
		}
		return text
	case reflect.Slice, reflect.Array:
		items := make([]string, v.Len())
		for i := range items {
			items[i] = format(v.Index(i))
		}
		return "[" + strings.Join(items, ", ") + "]"
	}
	return fmt.Sprint(v)
}

func quote(text string) string {
	if strings.ContainsAny(text, "'\r\n") {
		return strconv.Quote(text)
	}
	return "'" + text + "'"
}

// Keys returns the keys of all settings in a struct, with their tables. A list of tables is one setting.
func Keys[Settings any]() []string {
	return slices.Sorted(maps.Keys(indices(reflect.TypeFor[Settings]())))
}

// indices finds each setting by its key, as [reflect.Value.FieldByIndex] takes it.
func indices(t reflect.Type) map[string][]int {
	found := map[string][]int{}
	for field := range t.Fields() {
		key, _, _ := strings.Cut(field.Tag.Get("toml"), ",")
		name := cmp.Or(key, strings.ToLower(field.Name))
		switch {
		case key == "-" || !field.IsExported():
		case isTable(field.Type):
			table := name + "."
			if field.Anonymous && key == "" {
				table = ""
			}
			for inner, index := range indices(field.Type) {
				found[table+inner] = slices.Concat(field.Index, index)
			}
		default:
			found[name] = field.Index
		}
	}
	return found
}

// Copy copies the settings that have the keys.
func Copy[Settings any](to *Settings, from Settings, keys []string) error {
	known := indices(reflect.TypeFor[Settings]())
	for _, key := range keys {
		index := known[key]
		if index == nil {
			return Unknown(key, Keys[Settings]())
		}
		reflect.ValueOf(to).Elem().FieldByIndex(index).Set(reflect.ValueOf(from).FieldByIndex(index))
	}
	return nil
}

// Unknown returns the error for a key that does not exist. It suggests the nearest one that does, if that is near,
// with or without its table, or is the same in another table.
func Unknown(key string, known []string) error {
	nearest, least := "", len(key)/3+2
	for _, k := range known {
		bare := k[strings.LastIndex(k, ".")+1:]
		if strings.HasSuffix(key, "."+bare) && least > 1 {
			nearest, least = k, 1
		}
		if distance := min(levenshtein.ComputeDistance(key, k), levenshtein.ComputeDistance(key, bare)); distance < least {
			nearest, least = k, distance
		}
	}
	if nearest == "" {
		return fmt.Errorf("there is no setting %q", key)
	}
	return fmt.Errorf("there is no setting %q: did you mean %s?", key, nearest) //nolint:staticcheck // it is a question
}

// Difference returns the first setting in which a and b differ, as each has it. Both are empty if there is none.
func Difference[Settings any](a, b Settings) (inA, inB string) {
	first, second := Of(a), Of(b)
	for i := range max(len(first), len(second)) {
		if inA, inB = describe(first, i), describe(second, i); inA != inB {
			return inA, inB
		}
	}
	return "", ""
}

func describe(list []Field, i int) string {
	if i >= len(list) {
		return "no such entry"
	}
	return list[i].String()
}
