package cli

import (
	"testing"

	"github.com/spf13/pflag"
)

func TestSettingsAreWrittenAsFlags(t *testing.T) {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.String("val-list", "", "")
	flags.Bool("vote", true, "")
	for message, want := range map[string]string{
		"give `val_list`":                "give --val-list",
		"give `val_list = a b.txt` then": "give --val-list a b.txt then",
		"set `vote = false`, or `rate`":  "set --vote=false, or `rate`",
	} {
		if got := withFlags(message, flags); got != want {
			t.Errorf("%q became %q, and not %q", message, got, want)
		}
	}
}
