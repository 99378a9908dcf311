// Package tomlfile decodes settings strictly, with errors that name the line and the key.
package tomlfile

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"

	"github.com/liftcrf/liftcrf/internal/fields"
)

// wrongType matches the library's message that names Go's structs.
var wrongType = regexp.MustCompile(`cannot decode TOML (.+) into struct field .* of type (.+)`)

// largest is far more than any settings take. The library's time grows with the square of the number of keys.
const largest = 256 << 10

// token matches a string or a comment, or else a run of capitals, or an unusual space.
var token = regexp.MustCompile(`"""(?s:\\.|[^\\])*?"{3,5}|'''(?s:.)*?'{3,5}|"(?:\\.|[^"\\\n])*"|'[^'\n]*'|[“”][^“”"\n]*[“”]|#.*|[A-Z]+|[^\PZ ]|\p{Cf}`)

// lowered puts all but strings and comments in lower case. So TRUE is true, and Seed and seed are one key.
// It also replaces the no-break and invisible spaces, and the curly quotes, that come with text copied from a page.
func lowered(text string) string {
	return token.ReplaceAllStringFunc(text, func(match string) string {
		if strings.ContainsAny(match[:1], `"'#`) {
			return match
		}
		if inner := strings.Trim(match, "“”"); inner != match {
			return `"` + inner + `"`
		}
		if match[0] >= utf8.RuneSelf {
			return " "
		}
		return strings.ToLower(match)
	})
}

// Decode sets the fields of settings that text names, and leaves the others alone.
// Letter case counts only in strings. It refuses unknown keys, and a top-level "version" above newest.
func Decode[Settings any](text string, newest int, settings *Settings) error {
	if len(text) > largest {
		return fmt.Errorf("it is too large for settings, whose limit is %d KiB", largest>>10)
	}
	text = lowered(text)
	var header struct{ Version int }
	if toml.Unmarshal([]byte(text), &header) == nil && header.Version > newest {
		return fmt.Errorf("it has format version %d, and this liftcrf reads up to %d: upgrade liftcrf", header.Version, newest)
	}
	err := toml.NewDecoder(strings.NewReader(text)).DisallowUnknownFields().Decode(settings)
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		line, _ := unknown.Errors[0].Position()
		return &Error{line, fields.Unknown(strings.Join(unknown.Errors[0].Key(), "."), fields.Keys[Settings]()).Error()}
	}
	if invalid, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := invalid.Position()
		if strings.Contains(invalid.Error(), "escape") {
			return &Error{line, `a backslash between double quotes begins an escape: put a Windows path in single quotes`}
		}
		return &Error{line, wrongType.ReplaceAllString(strings.TrimPrefix(invalid.Error(), "toml: "), "the setting is of type $2, and its value is a TOML $1")}
	}
	return err
}

// DecodeKeys is [Decode], and also returns the keys of the settings that text names.
func DecodeKeys[Settings any](text string, newest int, settings *Settings) ([]string, error) {
	var tree map[string]any
	if err := Decode(text, newest, settings); err != nil {
		return nil, err
	}
	err := toml.Unmarshal([]byte(lowered(text)), &tree)
	return slices.DeleteFunc(fields.Keys[Settings](), func(key string) bool { return !holds(tree, key) }), err
}

// holds reports whether a table has a value at a dotted key.
func holds(table map[string]any, key string) bool {
	first, rest, nested := strings.Cut(key, ".")
	for name, value := range table {
		if inner, _ := value.(map[string]any); strings.EqualFold(name, first) && (!nested || holds(inner, rest)) {
			return true
		}
	}
	return false
}

// An Error is a fault at one line.
type Error struct {
	Line  int
	Cause string
}

func (e *Error) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Cause) }

// Set changes the one setting that "KEY=VALUE" names. A value that is not TOML is a string, and a key may have - for _.
func Set[Settings any](assignment string, settings *Settings) error {
	_, err := Assign(assignment, settings)
	return err
}

// Assign is [Set], and also returns the keys that it has set. A table has several.
func Assign[Settings any](assignment string, settings *Settings) ([]string, error) {
	key, value, _ := strings.Cut(assignment, "=")
	if toml.Unmarshal([]byte("v = "+lowered(value)), &struct{}{}) != nil {
		line, _ := toml.Marshal(struct{ V string }{strings.TrimSpace(value)}) // any string can be written
		value = strings.TrimPrefix(string(line), "V = ")
	}
	keys, err := DecodeKeys(strings.ReplaceAll(key, "-", "_")+" = "+value, math.MaxInt, settings)
	if located, ok := errors.AsType[*Error](err); ok {
		return nil, errors.New(located.Cause) // the user typed no lines
	}
	return keys, err
}
