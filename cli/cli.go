// Package cli is the liftcrf program. A main of your own can run it with levels of your own:
//
//	func main() {
//		os.Exit(cli.Program{Levels: map[string]schedules.Level{"mine": myLevel}}.Run(context.Background(), os.Args[1:]))
//	}
package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/liftcrf/liftcrf/internal/collector"
	"github.com/liftcrf/liftcrf/internal/isa"
	"github.com/liftcrf/liftcrf/internal/usage"
	"github.com/liftcrf/liftcrf/memory"
	"github.com/liftcrf/liftcrf/schedules"
	_ "github.com/liftcrf/liftcrf/stereo/pretrained" // the model built-in
	_ "github.com/liftcrf/liftcrf/stereo/synthetic"  // the model synthetic
)

// A Program is the command line. Its zero value is liftcrf itself.
type Program struct {
	// Levels adds to the levels that schedules and --level may name.
	Levels map[string]schedules.Level

	// Results go to Stdout, and progress and errors to Stderr. They default to those of the process.
	Stdout, Stderr io.Writer
}

// An app is one call of the program, with the flags that all commands share.
type app struct {
	Program
	json    bool
	threads int
	sets    []string // KEY=VALUE, less those that named a flag
	started bool     // cobra has accepted the call
	args    []string
	flags   *pflag.FlagSet // of the command that runs
}

// Run runs the command that args name, until it ends, ctx does, or the process is interrupted.
// It returns the exit status: 0, 1 for a failure, or 2 for a wrong call.
func (p Program) Run(ctx context.Context, args []string) int {
	p.Stdout, p.Stderr = cmp.Or[io.Writer](p.Stdout, os.Stdout), cmp.Or[io.Writer](p.Stderr, os.Stderr)
	// Slurm and mpirun send SIGTERM twice, so no number of those cuts off a checkpoint. A further Ctrl-C ends the process at once.
	terminations := []os.Signal{syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		terminations = append(terminations, syscall.SIGHUP)
	}
	ctx, stopTerminations := signal.NotifyContext(ctx, terminations...)
	defer stopTerminations()
	ctx, stopInterrupts := signal.NotifyContext(ctx, os.Interrupt)
	defer stopInterrupts()
	context.AfterFunc(ctx, stopInterrupts)
	defer memory.Limit(0).Enforce()()
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	defer collector.Pace()()

	a := &app{Program: p, args: args}
	root := a.rootCommand()
	root.SetArgs(append([]string{}, args...)) // cobra takes nil for os.Args
	command, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	message := withFlags(strings.Join(strings.Fields(err.Error()), " "), command.Flags())
	if usage.Is(err) || !a.started {
		fmt.Fprintf(p.Stderr, "liftcrf: %s (see %s --help)\n", message, command.CommandPath())
		return 2
	}
	fmt.Fprintln(p.Stderr, "liftcrf:", strings.Replace(message, context.Canceled.Error(), "interrupted", 1))
	return 1
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "liftcrf",
		Short: "Find depth in stereo images on a CPU, train the models that do it, and solve CRFs",
		Example: `  liftcrf demo
  liftcrf predict left.png right.png -o disparity.pfm --picture disparity.png
  liftcrf train --data data_scene_flow.zip --out kitti`,
		SilenceErrors:     true,
		SilenceUsage:      true,
		PersistentPreRunE: func(command *cobra.Command, _ []string) error { return a.start(command) },
	}
	root.SetOut(a.Stdout)
	root.SetErr(a.Stderr)
	flags := root.PersistentFlags()
	flags.BoolVar(&a.json, "json", false, "print the result as JSON")
	flags.IntVar(&a.threads, "threads", 0, "use `N` threads (default: all cores); results do not depend on it")
	flags.StringArrayVar(&a.sets, "set", nil, "override a setting, as `KEY=VALUE` (repeatable)")
	a.addCommands(root)
	return root
}

// hasSettings marks a command that reads a.sets. The settings of the others are their flags.
const hasSettings = "has settings"

// start applies the shared flags.
func (a *app) start(command *cobra.Command) error {
	a.flags = command.Flags()
	if err := a.checkRepeats(a.flags); err != nil {
		return err
	}
	sets := a.sets
	a.sets = nil
	for _, set := range sets {
		key, value, ok := strings.Cut(set, "=")
		flag := strings.ReplaceAll(strings.ToLower(strings.TrimSpace(key)), "_", "-")
		switch {
		case !ok:
			return fmt.Errorf("write --set %s as KEY=VALUE", set)
		case command.Flags().Lookup(flag) != nil:
			if err := command.Flags().Set(flag, value); err != nil {
				return err
			}
		case command.Annotations[hasSettings] == "":
			return fmt.Errorf("there is no setting %q", key)
		default:
			a.sets = append(a.sets, set)
		}
	}
	if a.threads < 0 || a.threads > 4096 {
		return errors.New("--threads must be from 1 to 4096")
	}
	runtime.GOMAXPROCS(a.threads) // 0 changes nothing
	err := errors.Join(isa.ErrForced, command.ValidateRequiredFlags(), command.ValidateFlagGroups())
	a.started = err == nil
	return err
}

// checkRepeats refuses a second path or list for a flag that takes one, since the first would be left out.
// Of two choices or numbers the later counts, as is usual.
func (a *app) checkRepeats(flags *pflag.FlagSet) error {
	again, given := pflag.NewFlagSet("", pflag.ContinueOnError), map[string]string{}
	again.AddFlagSet(flags)
	again.SetOutput(io.Discard)
	return again.ParseAll(a.args, func(flag *pflag.Flag, value string) error {
		what, _ := pflag.UnquoteUsage(flag)
		isInput := flag.Value.Type() == "string" && slices.Contains([]string{"PATH", "FILE", "DIR", "MODEL", "LIST"}, what)
		isInput = isInput || flag.Name == "schedule" && flag.Value.Type() != "stringArray" // a list of phases
		if earlier := given[flag.Name]; isInput && earlier != "" && earlier != value {
			return fmt.Errorf("--%s takes one value, and is given both %s and %s", flag.Name, earlier, value)
		}
		given[flag.Name] = value
		return nil
	})
}

// wrongCall marks an error, which may be nil, as the caller's.
func wrongCall(err error) error { return usage.Mark(err) }

// warn tells the user of something that does not stop the command.
func (a *app) warn(message string) { fmt.Fprintln(a.Stderr, "warning:", withFlags(message, a.flags)) }

// printResult writes a command's result to stdout: as JSON with --json, and else as its text.
func (a *app) printResult(result fmt.Stringer) error {
	if a.json {
		encoder := json.NewEncoder(a.Stdout)
		encoder.SetIndent("", "  ")
		return encoder.Encode(result)
	}
	_, err := fmt.Fprintln(a.Stdout, strings.TrimRight(result.String(), "\n"))
	return err
}
