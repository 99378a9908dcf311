package docs_test

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/liftcrf/liftcrf/internal/fields"
	"github.com/liftcrf/liftcrf/run"
)

var update = flag.Bool("update", false, "write the generated pages")

const generated = "<!-- Generated from the code by: go test ./docs -update -->\n\n"

func wantCurrent(t *testing.T, path, text string) {
	if *update {
		if err := os.WriteFile(path, []byte(generated+text), 0o600); err != nil {
			t.Fatal(err)
		}
	} else if stored := strings.ReplaceAll(string(must(os.ReadFile(path))), "\r", ""); stored != generated+text {
		t.Errorf("%s is out of date: run go test ./docs -update", path)
	}
}

func TestTheSettingsPageHasEachPresetsValues(t *testing.T) {
	var presets [][]fields.Field
	for _, name := range []string{"cascade", "pyramid", "fast", "paper"} {
		s := must(run.NewSettings(run.FromPreset(name), run.FromData("synthetic")))
		s.Data, s.Network.Layers = nil, nil
		presets = append(presets, fields.Of(s))
	}
	page := "# Settings\n\nA run stores these in its `config.toml`. Change one with `--set KEY=VALUE`, or give a file with `--config`.\n" +
		"[Training](training.md#settings) says which of those wins. An empty cell is 0, false or nothing.\n" +
		"`lift-paper` is `paper` with the schedule `paper`. A chain's layers are tables `[[network.layers]]`, with a `kernel`, `channels`, `dilation` and `activation`.\n\n" +
		"| key | meaning | `cascade` | `pyramid` | `fast` | `paper` |\n|---|---|---|---|---|---|\n"
	for k, field := range presets[0][1:] { // the first is the format's version
		if field.Comment == "" {
			t.Errorf("%v has no comment", field)
		}
		page += fmt.Sprintf("| `%s` | %s |", strings.TrimPrefix(field.Table+"."+field.Key, "."), field.Comment)
		for _, preset := range presets {
			if value := preset[k+1]; !value.Zero {
				page += " " + strings.NewReplacer("'", "", ",", ", ").Replace(value.Value)
			}
			page += " |"
		}
		page += "\n"
	}
	wantCurrent(t, "settings.md", page)
}
