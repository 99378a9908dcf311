package cli

import (
	"encoding/json"
	"image"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/liftcrf/liftcrf/crf"
	"github.com/liftcrf/liftcrf/crf/fastpd"
	"github.com/liftcrf/liftcrf/crf/npz"
	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/flow"
	"github.com/liftcrf/liftcrf/ibyl"
	"github.com/liftcrf/liftcrf/internal/imagefile"
)

// enterFlowScene makes a working folder with a.png and b.png, whose texture moves as truth.flo says.
func enterFlowScene(t *testing.T) (truth *flow.Field) {
	t.Helper()
	t.Chdir(t.TempDir())
	texture, random := image.NewGray(image.Rect(0, 0, 50, 40)), rand.New(rand.NewPCG(1, 1))
	for i := range texture.Pix {
		texture.Pix[i] = uint8(random.IntN(256))
	}
	truth = &flow.Field{Width: 48, Height: 32, Pix: slices.Repeat([]flow.Vector{{U: 2, V: -1}}, 48*32)}
	for _, err := range []error{
		imagefile.WritePNG("a.png", texture.SubImage(image.Rect(2, 0, 50, 32))),
		imagefile.WritePNG("b.png", texture.SubImage(image.Rect(0, 1, 48, 33))),
		imagefile.WritePNG("other.png", texture),
		flow.WriteFile("truth.flo", truth),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	return truth
}

func TestFlow(t *testing.T) {
	truth := enterFlowScene(t)
	if r := callJSON[flowResult](t, "flow", "a.png", "b.png", "--truth", "truth.flo"); r.EPE > 0.5 || r.Energy != callJSON[flowResult](t, "flow", "a.png", "b.png", "-o", "plain.flo").Energy {
		t.Errorf("got %+v, want a small error, and the same flow as without truth", r)
	}
	r := callJSON[flowResult](t, "flow", "a.png", "b.png", "--truth", "truth.flo", "--radius", "2", "-o", "f.flo", "-o", "f.PNG", "-o", "f.npz")
	written, err := flow.ReadFile("f.flo")
	if err != nil {
		t.Fatal(err)
	}
	epe := 0.0
	for i, v := range written.Pix {
		epe += math.Hypot(float64(v.U-truth.Pix[i].U), float64(v.V-truth.Pix[i].V)) / float64(len(written.Pix))
	}
	if r.Labels != 25 || math.Abs(float64(r.EPE)-epe) > 1e-9 || epe > 0.3 {
		t.Errorf("got %+v, and a file whose error is %v", r, epe)
	}
	if picture, err := dataset.ReadImage("f.PNG"); err != nil || picture.Width != 48 {
		t.Errorf("the picture is missing or of another size: %v", err)
	}

	model, err := npz.ReadFile("f.npz", npz.Limit{})
	if err != nil {
		t.Fatal(err)
	}
	pruner, err := ibyl.Fit(t.Context(), []*crf.Model{model.Model}, &fastpd.Solver{}, ibyl.Options{})
	if err != nil {
		t.Fatal(err)
	}
	text, _ := json.Marshal(pruner)
	if err := os.WriteFile("pruner.json", text, 0o666); err != nil {
		t.Fatal(err)
	}
	pruned := callJSON[flowResult](t, "flow", "a.png", "b.png", "--truth", "truth.flo", "--radius", "2", "--pruner", "pruner.json")
	if pruned.ActiveRatio < 1 || pruned.ActiveRatio > 50 || pruned.EPE > 0.3 {
		t.Errorf("with a pruner, got %+v", pruned)
	}
}

func TestFlowWarnsOfTooSmallAWindow(t *testing.T) {
	enterFlowScene(t)
	for radius, warns := range map[string]bool{"1": true, "4": false} {
		if _, _, stderr := call(t, "flow", "a.png", "b.png", "-o", "f.flo", "--radius", radius); strings.Contains(stderr, "larger --radius") != warns {
			t.Errorf("with the radius %s, got %q", radius, stderr)
		}
	}
}

func TestFlowRefusals(t *testing.T) {
	enterFlowScene(t)
	wantRefusal(t, 2, "give -o", "flow", "a.png", "b.png")
	wantRefusal(t, 2, ".flo, .png or .npz", "flow", "a.png", "b.png", "-o", "f.pfm")
	wantRefusal(t, 2, "create its folder", "flow", "a.png", "b.png", "-o", "absent/f.flo")
	wantRefusal(t, 2, "also the input b.png", "flow", "a.png", "b.png", "-o", "./b.png")
	wantRefusal(t, 2, "also the input truth.flo", "flow", "a.png", "b.png", "--truth", "truth.flo", "-o", "truth.flo")
	wantRefusal(t, 2, "also the input p.npz", "flow", "a.png", "b.png", "--pruner", "p.npz", "-o", "p.npz")
	wantRefusal(t, 2, "also the output f.flo", "flow", "a.png", "b.png", "-o", "f.flo", "-o", "f.flo")
	wantRefusal(t, 2, "6561 labels", "flow", "a.png", "b.png", "-o", "f.flo", "--radius", "40")
	wantRefusal(t, 1, "other.png: the second frame is 50x40", "flow", "a.png", "other.png", "-o", "f.flo")
	wantRefusal(t, 1, "truth.flo is 48x32", "flow", "other.png", "other.png", "--truth", "truth.flo")
	wantRefusal(t, 1, "raise --memory", "flow", "a.png", "b.png", "-o", "f.flo", "--memory", "1MB")
}

func TestFlowNamesTruthWithoutMotions(t *testing.T) {
	truth := enterFlowScene(t)
	truth.Pix = slices.Repeat([]flow.Vector{{U: float32(math.NaN())}}, len(truth.Pix))
	if err := flow.WriteFile("truth.flo", truth); err != nil {
		t.Fatal(err)
	}
	if status, _, stderr := call(t, "flow", "a.png", "b.png", "--radius", "1", "--truth", "truth.flo"); status != 0 || !strings.Contains(stderr, "nothing to score") {
		t.Errorf("got the status %d and %q", status, stderr)
	}
}
