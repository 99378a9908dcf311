package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/pflag"

	"github.com/liftcrf/liftcrf/internal/fields"
	"github.com/liftcrf/liftcrf/internal/tomlfile"
)

// An override changes some settings, and leaves the others alone. The defaults may depend on a preset or a model, so
// what a call asks for is kept apart until they are known.
type override[Settings any] = func(*Settings) error

// apply changes settings by each override in turn.
func apply[Settings any](settings *Settings, overrides ...override[Settings]) error {
	for _, o := range overrides {
		if err := o(settings); err != nil {
			return wrongCall(err)
		}
	}
	return nil
}

// flagOverride takes the settings whose flags were given. Each of the named flags is bound to the field of bound that has its name as TOML key.
func flagOverride[Settings any](flags *pflag.FlagSet, bound *Settings, names []string) override[Settings] {
	keys := givenKeys(flags, names)
	return func(s *Settings) error { return fields.Copy(s, *bound, keys) }
}

// givenKeys returns the keys of those named flags that were given.
func givenKeys(flags *pflag.FlagSet, names []string) (keys []string) {
	for _, name := range names {
		if flags.Changed(name) {
			keys = append(keys, strings.ReplaceAll(name, "-", "_"))
		}
	}
	return keys
}

// setOverride takes each KEY=VALUE of --set.
func setOverride[Settings any](sets []string) override[Settings] {
	return func(s *Settings) error {
		for _, set := range sets {
			if err := tomlfile.Set(set, s); err != nil {
				return fmt.Errorf("--set %s: %w", set, err)
			}
		}
		return nil
	}
}
