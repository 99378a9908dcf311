package run_test

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/dataset/corpus"
	"github.com/liftcrf/liftcrf/dataset/kitti"
	"github.com/liftcrf/liftcrf/dataset/synthetic"
	"github.com/liftcrf/liftcrf/internal/fields"
	"github.com/liftcrf/liftcrf/internal/tomlfile"
	"github.com/liftcrf/liftcrf/nn"
	"github.com/liftcrf/liftcrf/run"
	"github.com/liftcrf/liftcrf/schedules"
	"github.com/liftcrf/liftcrf/stereo"
)

func fromConfig(t *testing.T, text string) run.Change {
	path := filepath.Join(t.TempDir(), "config.toml")
	must(t, os.WriteFile(path, []byte(text), 0o666))
	return run.FromFile(path)
}

// everyPart is a tiny run in which every setting of training has a part.
const everyPart = `
preset = 'fast'
labels = 16
crop = '24x8'
optimiser = 'sgd'
crops_per_pair = 8
pretrain_epochs = 1
pretrain_rate = 0.1
schedule = 'ground:2'
rate = 0.01
iterations = 1
pruning.refit = 4
pairwise = {weight = 0.1, long_range = 0.5, reach = 3}
augmentation = {warp = 0.5, paste = 0.8}
network.layers = [{kernel = 3, channels = 4, dilation = 1, activation = 'tanh'}, {kernel = 3, channels = 4, dilation = 1, activation = 'tanh'},
	{kernel = 1, channels = 4, dilation = 1, activation = 'none'}]
`

// otherValues has a line for each setting of training, with a value that neither everyPart nor the default preset has.
const otherValues = `labels = 24
crop = '32x8'
arithmetic = 'plain'
design = 'two-layers {"Channels":4}'
identity_start = true
edge_network = true
seed = 5
batch = 3
crops_per_pair = 3
optimiser = 'adam'
momentum = 0.5
weight_decay = 0.5
gradient_limit = 1e-3
pretrain_epochs = 2
pretrain_rate = 0.03
tune = true
retune = true
schedule = 'top1:1'
rate = 0.003
decay = 0.7
extensions = [1]
pairwise_rate = 0.01
validate_every = 0
solver = 'expansion'
iterations = 7
validation_solver = 'expansion'
pruning.lambda = 0.01
pruning.refit = 1
pairwise.weight = 0.05
pairwise.contrast = 1.0
pairwise.truncation = 1.5
pairwise.discount = 0.9
pairwise.diagonal = 0.9
pairwise.long_range = 0.0
pairwise.reach = 5
margin.scale = 0.9
margin.slack = 2.0
margin.limit = 9.0
augmentation.mirror = 1.0
augmentation.grey = 1.0
augmentation.near = 1.0
augmentation.scenes = 1.0
augmentation.converge = 1.0
augmentation.rim = 2.0
augmentation.cover = 1.0
augmentation.warp = 0.1
augmentation.zoom = 0.2
augmentation.slant = 0.05
augmentation.jitter = 0.5
augmentation.stretch = 0.05
augmentation.shift = 0.2
augmentation.light = 0.2
augmentation.noise = 0.1
augmentation.colour = 0.2
augmentation.erase = 1.0
augmentation.paste = 1.0
augmentation.clip = 1.0
network.inputs = 1
network.layers = [{kernel = 3, channels = 5, dilation = 1, activation = 'none'}]`

// otherOrigins does the same for the settings that say where the data and the defaults come from.
const otherOrigins = `preset = 'paper'
init = 'built-in'
adapt = true
memory = '3.0 GB'
cache = '1.0 GB'
data = ['synthetic']
region = 'noc'
val = 'none'
truth_scale = 4.0
min_disparity = -3`

// stored returns the settings that a run would store.
func stored(t *testing.T, s run.Settings) (run.Settings, error) {
	f := run.Folder(t.TempDir())
	if err := f.Prepare(s, run.Observer{}); err != nil {
		return s, err
	}
	return f.Settings()
}

func valuesAt(s run.Settings, key string) []fields.Field {
	return slices.DeleteFunc(fields.Of(s), func(f fields.Field) bool { return f.Path() != key && f.Table != key })
}

func TestEachSettingIsStoredOrRefusedHoweverItIsSet(t *testing.T) {
	refusals := []string{"preset", "init", "adapt", "identity_start", "network.inputs", "pairwise.reach"}
	labels := fromConfig(t, "preset = 'pyramid'\nlabels = 16")
	for line := range strings.SplitSeq(otherValues+"\n"+otherOrigins, "\n") {
		key, _, _ := strings.Cut(line, " = ")
		field := func(s *run.Settings) error { return tomlfile.Set(line, s) }
		var want run.Settings
		must(t, field(&want))
		for way, changes := range map[string][]run.Change{
			"in a file":            {labels, fromConfig(t, "version = 3\n"+line)},
			"as text":              {labels, run.FromText(line)},
			"as a flag":            {labels, run.FromFields(want, key)},
			"in a change":          {labels, field},
			"before another":       {labels, field, run.FromText("cache=1GB"), run.FromFormerPresets("fast")},
			"in a field, later on": {labels},
		} {
			s, err := run.NewSettings(changes...)
			if len(changes) == 1 {
				must(t, field(&s))
			}
			if err == nil {
				s, err = stored(t, s)
			}
			if got := valuesAt(s, key); err == nil && !slices.Equal(got, valuesAt(want, key)) {
				t.Errorf("%s %s gives %v", line, way, got)
			} else if err != nil && !slices.Contains(refusals, key) {
				t.Errorf("%s %s is refused: %v", line, way, err)
			}
		}
	}
}

// strips returns the top rows of two scenes, which are quick to validate on.
func strips(rows int) *dataset.Set {
	set := synthetic.New(2, 2)
	for _, entry := range set.Entries {
		read := entry.Read
		entry.Read = func() (*dataset.Pair, error) {
			p, err := read()
			for _, m := range []*dataset.Image{p.Left, p.Right} {
				m.Pix, m.Height = m.Pix[:len(m.Pix)/m.Height*rows], rows
			}
			p.Truth.Pix, p.Truth.Height = p.Truth.Pix[:p.Truth.Width*rows], rows
			return p, err
		}
	}
	return set
}

// sparse leaves out the truth of every other pixel.
func sparse(set *dataset.Set) *dataset.Set {
	for _, entry := range set.Entries {
		read := entry.Read
		entry.Read = func() (*dataset.Pair, error) {
			pair, err := read()
			for i := 0; err == nil && i < len(pair.Truth.Pix); i += 2 {
				pair.Truth.Pix[i] = float32(math.NaN())
			}
			return pair, err
		}
	}
	return set
}

func TestEachSettingOfTrainingChangesTheRun(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	data, base := []string{filepath.Join(t.TempDir(), "strips")}, fromConfig(t, everyPart)
	must(t, kitti.Write(data[0], sparse(strips(32))))
	pairs, err := corpus.Open(corpus.Settings{Data: data, Val: "fifth"})
	must(t, err)
	defer pairs.Close()
	shared, err := run.ReadData(t.Context(), pairs, 1e9, run.Observer{})
	must(t, err)
	outcome := func(changes ...run.Change) (string, error) {
		s, err := run.NewSettings(append([]run.Change{base, run.FromData(data...)}, changes...)...)
		if err != nil {
			return "", err
		}
		folder := filepath.Join(t.TempDir(), "seed-1/stage1-00000000") // a comparison's run is quicker
		must(t, os.MkdirAll(folder, 0o700))
		result, err := run.Train(t.Context(), run.Folder(folder), s, run.Options{Data: shared})
		must(t, err)
		model, err := stereo.Open(result.Model)
		must(t, err)
		text := fmt.Sprint(model.Network.Weights(), model.Temperature, model.Edges != nil)
		for _, epoch := range result.Log {
			text += fmt.Sprint(epoch.Loss, epoch.Work, epoch.Validation)
		}
		return text, nil
	}
	plain, err := outcome()
	must(t, err)
	if again, _ := outcome(); again != plain {
		t.Fatal("the same settings give another run")
	}
	var tried []string
	for line := range strings.SplitSeq(otherValues, "\n") {
		key, _, _ := strings.Cut(line, " = ")
		tried = append(tried, key)
		if got, err := outcome(run.FromText(line)); got == plain || (err != nil) != (key == "network.inputs") {
			t.Errorf("%s has no effect, or the error %v", line, err)
		}
	}
	if slices.Sort(tried); !slices.Equal(tried, fields.Keys[stereo.Config]()) {
		t.Errorf("the settings are\n%v, and the test tries\n%v", fields.Keys[stereo.Config](), tried)
	}
}

func TestANetworkThatIsSetLaterReplacesThePresets(t *testing.T) {
	chain := nn.Architecture{Inputs: 3, Layers: []nn.Layer{{Kernel: 3, Channels: 4, Dilation: 1, Activation: nn.None}}}
	for _, preset := range stereo.PresetNames() {
		for _, want := range []nn.Design{chain, nn.Fast(), twoLayers{4}} {
			s, err := run.NewSettings(run.FromPreset(preset), run.FromText("labels=16"))
			must(t, err)
			if layers, isChain := want.(nn.Architecture); isChain {
				s.Network.Layers = layers.Layers
			} else {
				s.Design.Design = want
			}
			s.Pairwise.Weight = 0.125
			after, err := stored(t, s)
			must(t, err)
			for _, c := range []stereo.Config{s.Config, after.Config} {
				if model, err := stereo.NewModel(c); err != nil || !reflect.DeepEqual(model.Network.Design(), want) {
					t.Errorf("%s with %v gives another network, or %v", preset, want, err)
				}
			}
			if after.Tune {
				t.Errorf("%s would tune away the weight that was set", preset)
			}
			s.Network, s.Design.Design = chain, twoLayers{4}
			wantError(t, s.Check(), "leave one out")
		}
	}
}

func TestAChangeOfOnesOwnRunsOnceOnTheFinalDefaults(t *testing.T) {
	var seen []string
	own := func(s *run.Settings) error {
		seen = append(seen, s.Solver)
		return nil
	}
	if _, err := run.NewSettings(own, run.FromPreset("paper")); err != nil || !slices.Equal(seen, []string{"expansion"}) {
		t.Errorf("it saw %q, and the error is %v", seen, err)
	}
}

func TestThePresetOfSettingsThatNameNone(t *testing.T) {
	pyramid := run.FromText(`design=pyramid {"features":[8,8,8,8],"aggregation":[8,8,8]}`)
	for k, c := range []struct {
		want    string
		changes []run.Change
	}{
		{stereo.DefaultPreset, []run.Change{fromConfig(t, "version = 3")}},
		{"pyramid", []run.Change{fromConfig(t, "version = 2")}},
		{"pyramid", []run.Change{fromConfig(t, "seed = 2"), pyramid}},
		{"fast", []run.Change{run.FromNetwork(twoLayers{4})}},
		{"paper", []run.Change{fromConfig(t, "version = 2"), run.FromFormerPresets("paper")}},
		{"paper", []run.Change{run.FromNetwork(nn.Fast()), run.FromFormerPresets("pyramid", "paper")}},
		{"fast", []run.Change{run.FromNetwork(nn.Fast()), run.FromFormerPresets("fast", "paper")}},
		{"pyramid", []run.Change{pyramid, run.FromFormerPresets("paper")}},
	} {
		if s, err := run.NewSettings(c.changes...); err != nil || s.Preset != c.want {
			t.Errorf("case %d gives %q (%v), want %s", k, s.Preset, err, c.want)
		}
	}
	_, err := run.NewSettings(run.FromFormerPresets("fast", "paper"))
	wantError(t, err, "give `preset`")
}

func TestAFieldOfTheDesign(t *testing.T) {
	pyramid := run.FromPreset("pyramid")
	s, err := run.NewSettings(pyramid, run.FromText("Design.Features=[8, 8, 16, 16]"))
	must(t, err)
	if text, _ := s.Design.MarshalText(); string(text) != `pyramid {"features":[8,8,16,16],"aggregation":[16,32,48]}` {
		t.Errorf("the design is %s", text)
	}
	for text, cause := range map[string]string{
		"design.featurs=[8]":   "did you mean design.features?",
		"design.features=wide": "cannot be wide",
		"pretrain_epoch=1":     "did you mean pretrain_epochs?",
		"augmentation.seed=1":  "did you mean seed?",
		"lambda=1":             "did you mean pruning.lambda?",
		"version=1":            "cannot be set",
	} {
		_, err := run.NewSettings(pyramid, run.FromText(text))
		wantError(t, err, cause)
	}
	_, err = run.NewSettings(run.FromPreset("fast"), run.FromText("design.features=[8]"))
	wantError(t, err, "network.layers")
}

func TestEpochsScaleTheWholeRunAndResume(t *testing.T) {
	config := fromConfig(t, "preset = 'fast'\nlabels = 16\npretrain_epochs = 12")
	for texts, want := range map[string]string{
		"epochs=8":                    "6 top1:1,ground:1",
		"epochs=32":                   "24 top1:2,ground:6",
		"epochs=3":                    "1 top1:1,ground:1",
		"epochs=1":                    "1 none",
		"epochs=5 schedule=none":      "5 none",
		"epochs=8 pretrain_epochs=0":  "0 top1:2,ground:6",
		"epochs=14 pretrain_epochs=2": "2 top1:3,ground:9",
	} {
		changes := []run.Change{config, run.FromText("schedule=top1:1,ground:3")}
		for text := range strings.FieldsSeq(texts) {
			changes = append(changes, run.FromText(text))
		}
		s, err := run.NewSettings(changes...)
		must(t, err)
		f := run.Folder(t.TempDir())
		must(t, f.Prepare(s, run.Observer{}))
		if s, err = f.Settings(); err != nil || fmt.Sprint(s.PretrainEpochs, " ", s.Schedule) != want {
			t.Errorf("%s gives %d and %v (%v), want %s", texts, s.PretrainEpochs, s.Schedule, err, want)
		}
		s, err = f.Settings(changes...)
		must(t, err)
		must(t, f.Prepare(s, run.Observer{})) // it refuses another run
	}
	s, err := run.NewSettings(config)
	must(t, err)
	s.Epochs, s.Schedule = 4, schedules.Schedule{{Level: "ground", Steps: 3}}
	wantError(t, s.Check(), "counted in steps")
	s.PretrainEpochs, s.Schedule = 4, schedules.Schedule{{Level: "ground", Epochs: 3}}
	wantError(t, s.Check(), "none for stage 2")
}

func TestConfigsOfEachVersionOpen(t *testing.T) {
	second, err := run.NewSettings(run.FromFile("testdata/config-v2.toml"))
	must(t, err)
	third, err := run.NewSettings(run.FromFile("testdata/config-v3.toml"))
	must(t, err)
	if has, want := fields.Difference(third, second); has != want || third.PretrainEpochs != 2 {
		t.Errorf("version 3 has %s, and version 2 %s", has, want)
	}
}
