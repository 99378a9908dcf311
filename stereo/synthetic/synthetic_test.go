package synthetic_test

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/liftcrf/liftcrf/dataset/corpus"
	"github.com/liftcrf/liftcrf/nn"
	"github.com/liftcrf/liftcrf/stereo"
	"github.com/liftcrf/liftcrf/stereo/synthetic"
)

// The fingerprints of the scenes depend on rounding, which differs between processors, so each run may add its own.
func TestTheModelIsSmallAndHasSeenOnlyTheScenes(t *testing.T) {
	model, err := synthetic.Model()
	if err != nil {
		t.Fatal(err)
	}
	scenes, err := corpus.Open(corpus.Settings{Data: []string{"synthetic"}, Val: "none"})
	if err != nil {
		t.Fatal(err)
	}
	if len(model.TrainedOn) > len(model.History)*len(scenes.Training.Entries) {
		t.Errorf("it trained on %d pairs, and the scenes stand for %d in each run", len(model.TrainedOn), len(scenes.Training.Entries))
	}
	for _, run := range model.History {
		if run.Terms != "MIT" || run.Pairs > 0 || run.Crops > 0 && run.Rendered != 1 {
			t.Errorf("its history has %+v", run)
		}
	}
	if used, err := stereo.NewPredictor(model).InEffect(); err != nil || used.Arithmetic != nn.Int8 || len(model.History) == 0 {
		t.Errorf("its arithmetic is %q, and its history %v: %v", used.Arithmetic, model.History, err)
	}
	if file, err := os.Stat("synthetic.safetensors"); err != nil || file.Size() >= 5e6 {
		t.Errorf("the file is not under 5 MB (%v)", err)
	}
}

func TestAProgramCanLinkItWithoutTheOtherModels(t *testing.T) {
	out, err := exec.CommandContext(t.Context(), "go", "list", "-deps", ".", "../predict", "../eval", "../../run").Output()
	if err != nil {
		t.Fatal(err)
	}
	if packages := strings.Fields(string(out)); !slices.Contains(packages, "github.com/liftcrf/liftcrf/stereo") || slices.Contains(packages, "github.com/liftcrf/liftcrf/stereo/pretrained") {
		t.Errorf("it links %v", packages)
	}
}
