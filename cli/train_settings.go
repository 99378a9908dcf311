package cli

import (
	"github.com/dustin/go-humanize/english"
	"github.com/spf13/pflag"

	"github.com/liftcrf/liftcrf/run"
	"github.com/liftcrf/liftcrf/schedules"
	"github.com/liftcrf/liftcrf/stereo"
)

// trainFlags adds the flags that train and compare share. It binds those that are settings to s, and returns their names.
func trainFlags(flags *pflag.FlagSet, s *run.Settings) []string {
	flags.String("config", "", "take settings from a TOML `FILE`, such as a run's config.toml")
	flags.StringVar(&s.Preset, "preset", "", "the network, CRF and solver to start from: "+english.WordSeries(stereo.PresetNames(), "or")+
		" (default: "+stereo.DefaultPreset+", or the one that suits a given network or model)")
	flags.StringVar(&s.Init, "init", "", "start from the networks and pairwise term of a `MODEL`, such as built-in")
	flags.IntVar(&s.Epochs, "epochs", 0, "scale stage 1 and the schedule's phases to `N` epochs in all")
	flags.IntVar(&s.PretrainEpochs, "pretrain-epochs", 0, "`N` epochs of stage 1 (default: the preset's)")
	flags.StringVar(&s.Solver, "solver", "", "the base solver of stage 2: expansion, fastpd, trws or fast-trws (default: the preset's)")
	flags.TextVar(&s.Crop, "crop", stereo.Size{}, "the size of a sample, as `WxH` or full (default: the preset's)")
	flags.Lookup("crop").DefValue = "" // the help would call it full
	flags.IntVar(&s.SamplesPerItem, "crops-per-pair", 0, "an epoch draws `N` crops from each pair (default: the preset's)")
	flags.IntVar(&s.Batch, "batch", 0, "`N` crops in each step (default: the preset's)")
	flags.IntVar(&s.Labels, "labels", 0, "disparities are 0 to `N`-1 (default: enough for the training truth)")
	flags.Uint64Var(&s.Seed, "seed", 1, "the seed of the first weights and of the crops")
	deviceFlag(flags, &s.Device)
	return append(dataFlags(flags, &s.Settings), "preset", "init", "epochs", "pretrain-epochs", "solver", "crop", "crops-per-pair", "batch", "labels", "seed", "device")
}

func scheduleFlag(flags *pflag.FlagSet, s *schedules.Schedule, usage string) {
	flags.Func("schedule", usage, func(spec string) error { return s.UnmarshalText([]byte(spec)) })
}

// trainChanges returns what the call asks for, weakest first: the config file, the named flags, and --set.
func (a *app) trainChanges(flags *pflag.FlagSet, bound *run.Settings, names []string) []run.Change {
	changes := []run.Change{func(s *run.Settings) error { s.Custom = a.Levels; return nil }}
	if path, _ := flags.GetString("config"); path != "" {
		changes = append(changes, run.FromFile(path))
	}
	changes = append(changes, run.FromFields(*bound, givenKeys(flags, names)...))
	return append(changes, setChanges(a.sets)...)
}

func setChanges(sets []string) (changes []run.Change) {
	for _, set := range sets {
		changes = append(changes, run.FromText(set))
	}
	return changes
}
