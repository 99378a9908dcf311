package cli

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/liftcrf/liftcrf/internal/isa"
)

// release is set by the linker in release archives. Other builds take their version from the module.
var release string

type versionResult struct {
	Version  string  `json:"version"`
	Go       string  `json:"go"`
	Platform string  `json:"platform"`
	Kernels  isa.Set `json:"kernels"`
}

func (v versionResult) String() string {
	return fmt.Sprintf("liftcrf %s (%s, %s, %s kernels)", v.Version, v.Go, v.Platform, v.Kernels)
}

func version() string {
	var module string
	if info, ok := debug.ReadBuildInfo(); ok {
		module = info.Main.Version
	}
	return cmp.Or(release, module, "(devel)")
}

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print the version, and the kernels that this processor uses",
		Example: "  liftcrf version",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return a.printResult(versionResult{version(), runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH, isa.Active})
		},
	}
}
