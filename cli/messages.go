package cli

import (
	"regexp"
	"strings"

	"github.com/spf13/pflag"
)

// setting matches a setting as a library's message names it: `val_list`, or with a value, `val = none`.
var setting = regexp.MustCompile("`([a-z][a-z0-9_]*)(?: = ([^`]+))?`")

// withFlags writes each setting that a message names as its flag, if the command has one.
func withFlags(message string, flags *pflag.FlagSet) string {
	return setting.ReplaceAllStringFunc(message, func(text string) string {
		parts := setting.FindStringSubmatch(text)
		flag, value := flags.Lookup(strings.ReplaceAll(parts[1], "_", "-")), parts[2]
		switch {
		case flag == nil:
			return text
		case value == "":
			return "--" + flag.Name
		case flag.NoOptDefVal != "": // a switch takes no separate value
			return "--" + flag.Name + "=" + value
		}
		return "--" + flag.Name + " " + value
	})
}
