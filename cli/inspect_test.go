package cli

import (
	"os"
	"strings"
	"testing"

	"github.com/liftcrf/liftcrf/dataset/kitti"
	"github.com/liftcrf/liftcrf/dataset/synthetic"
	"github.com/liftcrf/liftcrf/internal/fileio"
)

func enterScenes(t *testing.T, pairs int) {
	t.Helper()
	t.Chdir(t.TempDir())
	if err := kitti.Write("scenes", synthetic.New(1, pairs)); err != nil {
		t.Fatal(err)
	}
}

func wantInspection(t *testing.T, path string, wantStatus int, facts ...string) {
	t.Helper()
	status, stdout, stderr := call(t, "inspect", path)
	for _, fact := range facts {
		if status != wantStatus || !strings.Contains(strings.Join(strings.Fields(stdout), " "), fact) {
			t.Fatalf("inspect %s ended with status %d and printed %q, %q; want %q", path, status, stdout, stderr, fact)
		}
	}
}

func TestInspectData(t *testing.T) {
	enterScenes(t, 4)
	wantInspection(t, "scenes", 0, "layout KITTI 2015", "pairs 4", "validates on 1", "sizes 256x96 occ truth at 100.00%", "problems none")
	if r := callJSON[dataReport](t, "inspect", "scenes"); len(r.Rows) != 4 || r.Rows[3].Name != "000003_10" || r.Range[1] > synthetic.Labels {
		t.Errorf("got %+v", r)
	}
	wantRefusal(t, 2, "use occ or noc", "inspect", "scenes", "--region", "all")
	wantRefusal(t, 1, "absent", "inspect", "absent")

	for _, err := range []error{
		os.Truncate("scenes/training/image_2/000001_10.png", 100),
		os.Truncate("scenes/training/image_3/000002_10.png", 100),
		os.Remove("scenes/training/disp_occ_0/000003_10.png"),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	wantInspection(t, "scenes", 1, "000001_10.png: the file is cut short", "000002_10.png: the file is cut short", "000003_10: there is no truth")
}

func TestInspectAPyramid(t *testing.T) {
	wantInspection(t, "../stereo/testdata/model-v3-pyramid.safetensors", 0, `design pyramid {"features":[16,8,8,8]`, "temperature", "detail 12 weights", "3 iterations of trws, at level ground")
}

func TestInspectRunAndModel(t *testing.T) {
	enterScenes(t, 2)
	trained := callJSON[trainResult](t, "train", "--preset", "fast", "--data", "scenes", "--out", "r", "--pretrain-epochs", "1", "--schedule", "top1:1", "--crop", "32x16", "--labels", "32")
	wantInspection(t, "r", 0, "state finished", "epochs 2", "bad3 "+trained.Bad3.String(), "stage 2 top1:1", "random weights")
	wantInspection(t, trained.Model, 0, "layer 7 3x3", "labels 32", "from 1 pair,")
	model, data := callJSON[modelReport](t, "inspect", trained.Model), callJSON[dataReport](t, "inspect", "scenes")
	if model.TrainedOn[0] != data.Rows[1].Fingerprint {
		t.Errorf("the model trained on %v, and the training pair is %+v", model.TrainedOn, data.Rows[1])
	}

	if err := os.Remove("r/" + modelFile); err != nil {
		t.Fatal(err)
	}
	wantInspection(t, "r/"+checkpointFile, 0, "stopped; go on with liftcrf train --resume --out r")
	unlock, err := fileio.Lock("r", nil)
	if err != nil {
		t.Fatal(err)
	}
	defer unlock()
	wantInspection(t, "r", 0, "state running")
	if err := os.Truncate("r/"+checkpointFile, 100); err != nil {
		t.Fatal(err)
	}
	wantRefusal(t, 1, checkpointFile, "inspect", "r")
}
