package cli

import (
	"strings"

	"github.com/spf13/cobra"
)

// addCommands adds the commands in groups, in the order in which the help lists them.
func (a *app) addCommands(root *cobra.Command) {
	for _, job := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"Find disparities and depths:", []*cobra.Command{a.demoCommand(), a.predictCommand(), a.streamCommand()}},
		{"Train and evaluate:", []*cobra.Command{a.trainCommand(), a.adaptCommand(), a.evalCommand(), a.compareCommand()}},
		{"Solve other CRFs:", []*cobra.Command{a.solveCommand(), a.ibylCommand(), a.flowCommand()}},
		{"Check your files and your machine:", []*cobra.Command{a.inspectCommand(), a.benchCommand(), a.versionCommand()}},
	} {
		root.AddGroup(&cobra.Group{ID: job.title, Title: job.title})
		for _, command := range job.commands {
			command.GroupID = job.title
			root.AddCommand(command)
		}
	}
	root.SetHelpTemplate(helpTemplate)
	root.SetUsageTemplate(strings.Replace(root.UsageTemplate(), "{{if .HasExample}}", "{{if false}}", 1))
}

func init() { cobra.EnableCommandSorting = false }

// helpTemplate puts the examples first, and the first of those is the commonest use.
const helpTemplate = `{{.Short}}.
{{with .Example}}
{{.}}
{{end}}{{with .Long}}
{{. | trimTrailingWhitespaces}}
{{end}}
{{.UsageString}}`
