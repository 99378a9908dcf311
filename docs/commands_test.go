package docs_test

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/liftcrf/liftcrf/cli"
)

var (
	subcommand = regexp.MustCompile(`(?m)^  ([a-z][a-z-]*) +[A-Z][a-z]`)
	flagLine   = regexp.MustCompile(`(?m)^ +((?:-\w, )?--\S+(?: \S+)?)  +(.*)$`)
)

// A flagHelp is a flag as it is typed, and what it does.
type flagHelp struct{ syntax, meaning string }

// A help is what --help prints for one command.
type help struct {
	name, text string
	flags      []flagHelp
}

// helps returns the help of a command, and of all below it. It leaves out what every command has.
func helps(ctx context.Context, command ...string) []help {
	var printed strings.Builder
	cli.Program{Stdout: &printed}.Run(ctx, append(slices.Clone(command), "--help"))
	own, _, _ := strings.Cut(printed.String(), "\nGlobal Flags:")
	text, usage, _ := strings.Cut(own, "\nUsage:\n")
	h := help{name: strings.Join(command, " "), text: text}
	if syntax, _, _ := strings.Cut(usage, "\n"); !strings.HasSuffix(syntax, h.name+" [flags]") {
		h.text += "\nUsage: " + strings.TrimSuffix(strings.TrimSpace(syntax), " [flags]") + "\n"
	}
	for _, match := range flagLine.FindAllStringSubmatch(usage, -1) {
		if match[1] != "-h, --help" {
			h.flags = append(h.flags, flagHelp{match[1], match[2]})
		}
	}
	all := []help{h}
	for _, match := range subcommand.FindAllStringSubmatch(usage, -1) {
		if name := match[1]; name != "help" && name != "completion" {
			all = append(all, helps(ctx, append(slices.Clone(command), name)...)...)
		}
	}
	return all
}

func flagLines(flags []flagHelp) (lines string) {
	for _, f := range flags {
		lines += fmt.Sprintf("  %-26s %s\n", f.syntax, f.meaning)
	}
	return lines
}

// sharedFlags lists each flag of several commands once, under the names of those commands.
func sharedFlags(commands []help, takenBy map[flagHelp][]string) (text string) {
	var groups []string
	members := map[string][]flagHelp{}
	for _, command := range commands {
		for _, f := range command.flags {
			if names := takenBy[f]; len(names) > 1 && names[0] == command.name {
				group := strings.Join(names, ", ")
				if members[group] == nil {
					groups = append(groups, group)
				}
				members[group] = append(members[group], f)
			}
		}
	}
	for _, group := range groups {
		text += "\n" + group + ":\n" + flagLines(members[group])
	}
	return text
}

func TestTheCommandsPageIsTheHelp(t *testing.T) {
	all := helps(t.Context())
	program, commands := all[0], all[1:]
	takenBy := map[flagHelp][]string{}
	for _, command := range commands {
		for _, f := range command.flags {
			takenBy[f] = append(takenBy[f], command.name)
		}
	}
	page := "# Commands\n\nThis is what `--help` prints, but a flag of several commands stands once, under [shared flags](#shared-flags).\n" +
		"Results go to stdout, and progress and warnings to stderr. The exit status is 0, 1 for a failure, or 2 for a wrong call. Rates are in percent.\n"
	for _, command := range commands {
		text := command.text
		if own := slices.DeleteFunc(slices.Clone(command.flags), func(f flagHelp) bool { return len(takenBy[f]) > 1 }); len(own) > 0 {
			text += "\n" + flagLines(own)
		}
		page += fmt.Sprintf("\n## liftcrf %s\n\n```text\n%s```\n", command.name, text)
	}
	page += fmt.Sprintf("\n## Shared flags\n\n```text\nall commands:\n%s%s```\n", flagLines(program.flags), sharedFlags(commands, takenBy))
	wantCurrent(t, "commands.md", page)
}
