package docs_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

var examples = map[string]struct {
	args  string
	check func(outcome)
}{
	"level": {
		"compare --preset fast --schedule blocks:1 --schedule blocks2:1 --seeds 1 --control-seeds 0 --pretrain-epochs 2 --crop 64x32 --out table",
		func(o outcome) {
			if rows := o.schedules("table"); len(rows) != 2 || rows[0].Bad3 != rows[1].Bad3 {
				o.Errorf("blocks and blocks2 differ: %+v", rows)
			}
		},
	},
	"segmentation": {"", func(o outcome) {
		wrong := o.figures(`([\d.]+)% wrong alone, +([\d.]+)% with the CRF`)
		if first, last := wrong[0], wrong[len(wrong)-1]; last[1] >= first[1] || last[1] > last[0]/5 {
			o.Errorf("training through the CRF went from %v to %v", first, last)
		}
	}},
	"study": {".", func(o outcome) {
		const asked = (3*3*3+1)*16 + 2*(3*3*16+1)*16
		if weights := len(o.model("tuned").Network.Weights()); weights != asked {
			o.Errorf("it trained %d weights, and asked for %d", weights, asked)
		}
		if bad3 := o.figures(`resumed: bad3 ([\d.]+) for the CNN alone, and ([\d.]+) with the CRF`)[0]; bad3[1] >= bad3[0] {
			o.Errorf("the CRF does not help: %v", bad3)
		}
		o.wantSchedules("comparison", 2, 2)
	}},
	"unet": {"", func(o outcome) {
		for _, bad3 := range o.figures(`bad3 +([\d.]+) alone, +([\d.]+) with the CRF`) {
			if bad3[1] > min(25, bad3[0]) {
				o.Errorf("bad3 is %v alone, and %v with the CRF", bad3[0], bad3[1])
			}
		}
		o.figures(`holds a main.UNet{Channels:16} with (\d+) weights`)
	}},
}

// scripts/test-python runs the examples in Python and C.
func TestTheExamplesInGoRun(t *testing.T) {
	if os.Getenv("LIFTCRF_TEST_EXAMPLES") == "" {
		t.Skip("LIFTCRF_TEST_EXAMPLES is not set")
	}
	bin := t.TempDir()
	if output, err := exec.Command("go", "build", "-o", bin, "../examples/...").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	for _, program := range must(os.ReadDir(bin)) {
		name := strings.TrimSuffix(program.Name(), ".exe")
		t.Run(name, func(t *testing.T) {
			example, listed := examples[name]
			if !listed {
				t.Fatal("examples says nothing of this one's results")
			}
			command := exec.CommandContext(t.Context(), filepath.Join(bin, name), strings.Fields(example.args)...)
			command.Dir = t.TempDir()
			output, err := command.CombinedOutput()
			t.Log(string(output))
			if err != nil {
				t.Fatal(err)
			}
			example.check(outcome{t, command.Dir, string(output)})
		})
	}
}
