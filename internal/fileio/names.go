package fileio

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// OutputName returns what a pair's files are called, without an extension.
func OutputName(pair string) string { return strings.NewReplacer("/", "-", `\`, "-").Replace(pair) }

// NameKey returns the form in which file names are compared. macOS stores an accent apart from its letter.
func NameKey(name string) string {
	if !utf8.ValidString(name) { // lowering would make all such bytes one
		return name
	}
	return norm.NFC.String(strings.ToLower(name))
}

// CheckNames refuses pairs whose files would have one name.
func CheckNames(pairs []string) error {
	owners := map[string]string{}
	for _, pair := range pairs {
		key := NameKey(OutputName(pair))
		if other, taken := owners[key]; taken {
			return fmt.Errorf("the pairs %s and %s would share the file name %s; take them in separate calls", other, pair, OutputName(pair))
		}
		owners[key] = pair
	}
	return nil
}

// ListNames shortens one or more names for a message: "a", or "a and 2 more".
func ListNames(names []string) string {
	if len(names) == 1 {
		return names[0]
	}
	return fmt.Sprintf("%s and %d more", names[0], len(names)-1)
}
