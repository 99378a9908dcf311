package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/pelletier/go-toml/v2"
	"github.com/spf13/pflag"

	"github.com/liftcrf/liftcrf/internal/tomlfile"
)

// settingsVersion is the format of config.toml.
const settingsVersion = 1

// An override is a piece of TOML that changes some settings. Flags and --set become overrides too,
// so that one decoder checks them all.
type override struct {
	source, text string
	inline       bool // the user typed no TOML, so line numbers mean nothing
}

// apply changes settings by each override in turn.
func apply[Settings any](settings *Settings, overrides []override) error {
	for _, o := range overrides {
		err := tomlfile.Decode(o.text, settingsVersion, settings)
		if located, ok := errors.AsType[*tomlfile.Error](err); ok && o.inline {
			err = errors.New(located.Cause)
		}
		if err != nil {
			return usageError{fmt.Errorf("%s: %w", o.source, err)}
		}
	}
	return nil
}

// quoted returns text as a TOML string.
func quoted(text string) string {
	line, _ := toml.Marshal(struct{ V string }{text}) // any string can be written
	return strings.TrimSpace(strings.TrimPrefix(string(line), "V = "))
}

// flagOverrides turns those of the named flags that were given into the settings of the same names.
func flagOverrides(flags *pflag.FlagSet, names ...string) (overrides []override) {
	for _, name := range names {
		if !flags.Changed(name) {
			continue
		}
		flag := flags.Lookup(name).Value
		value := flag.String()
		if list, ok := flag.(pflag.SliceValue); ok {
			items := list.GetSlice()
			for i := range items {
				items[i] = quoted(items[i])
			}
			value = "[" + strings.Join(items, ", ") + "]"
		} else if flag.Type() == "string" {
			value = quoted(value)
		}
		overrides = append(overrides, override{"--" + name, strings.ReplaceAll(name, "-", "_") + " = " + value, true})
	}
	return overrides
}

// setOverrides turns each KEY=VALUE into an override. A value that is not TOML is a string.
func setOverrides(sets []string) (overrides []override) {
	for _, set := range sets {
		key, value, _ := strings.Cut(set, "=")
		if toml.Unmarshal([]byte("v = "+value), &struct{}{}) != nil {
			value = quoted(value)
		}
		overrides = append(overrides, override{"--set " + set, strings.ReplaceAll(key, "-", "_") + " = " + value, true})
	}
	return overrides
}

// A byteCount is an amount of memory, written like "4 GB".
type byteCount uint64

func (b byteCount) MarshalText() ([]byte, error) { return []byte(humanize.Bytes(uint64(b))), nil }

func (b *byteCount) UnmarshalText(text []byte) error {
	count, err := humanize.ParseBytes(string(text))
	if err != nil || count > 1<<60 {
		return fmt.Errorf("%q is not an amount of memory such as 4GB", text)
	}
	*b = byteCount(count)
	return nil
}
