package docs_test

import (
	"archive/zip"
	"encoding/json"
	"image"
	"image/png"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/run"
	"github.com/liftcrf/liftcrf/stereo"
)

// An outcome is what a guide or an example has printed, and left in its folder.
type outcome struct {
	*testing.T
	dir, printed string
}

func (o outcome) path(name string) string { return filepath.Join(o.dir, name) }

// figures returns the numbers that a pattern's groups capture, for each of its matches. There must be one.
func (o outcome) figures(pattern string) (matches [][]float64) {
	o.Helper()
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(o.printed, -1) {
		var numbers []float64
		for _, group := range match[1:] {
			numbers = append(numbers, must(strconv.ParseFloat(group, 64)))
		}
		matches = append(matches, numbers)
	}
	if matches == nil {
		o.Fatalf("nothing that was printed matches %q", pattern)
	}
	return matches
}

// wantNearTruth checks a map of the guides' first pair.
func (o outcome) wantNearTruth(what string, estimate *disparity.Map) {
	o.Helper()
	const mostBad3 = 15
	truth := must(disparity.ReadFile(o.path("unpacked/training/disp_occ_0/000000_10.png")))
	if bad3 := must(disparity.Compare(estimate, truth)).Bad(3); !(bad3 <= mostBad3) {
		o.Errorf("%s has a bad3 of %v", what, bad3)
	}
}

// A row is a schedule in a comparison's results.
type row struct {
	Name    string
	Control bool
	Bad3    float64
	Runs    []struct{ Seed int }
}

// schedules returns a comparison's rows, without its controls.
func (o outcome) schedules(folder string) (rows []row) {
	o.Helper()
	var results struct{ Schedules []row }
	if err := json.Unmarshal(must(os.ReadFile(o.path(folder+"/results.json"))), &results); err != nil {
		o.Fatal(err)
	}
	for _, r := range results.Schedules {
		if !(r.Bad3 > 0 && r.Bad3 < 100) {
			o.Errorf("%s: %s has a bad3 of %v", folder, r.Name, r.Bad3)
		}
		if !r.Control {
			rows = append(rows, r)
		}
	}
	return rows
}

func (o outcome) wantSchedules(folder string, schedules, seeds int) {
	o.Helper()
	rows := o.schedules(folder)
	if len(rows) != schedules {
		o.Errorf("%s has %d schedules, want %d", folder, len(rows), schedules)
	}
	for _, r := range rows {
		if len(r.Runs) != seeds {
			o.Errorf("%s: %s has %d seeds, want %d", folder, r.Name, len(r.Runs), seeds)
		}
	}
}

func (o outcome) model(folder string) *stereo.Model { return must(stereo.Open(o.path(folder))) }

var guideChecks = map[string]func(outcome){
	"camera": func(o outcome) {
		o.wantNearTruth("disparity.pfm", must(disparity.ReadFile(o.path("disparity.pfm"))))
		file := must(os.Open(o.path("depth.png")))
		defer file.Close()
		depths := must(png.Decode(file)).(*image.Gray16)
		implied := disparity.New(depths.Rect.Dx(), depths.Rect.Dy())
		for i := range implied.Pix {
			if depth := depths.Gray16At(i%implied.Width, i/implied.Width).Y; depth > 0 {
				implied.Pix[i] = millimetresAtOnePixel / float32(depth)
			}
		}
		o.wantNearTruth("the map that depth.png implies", implied)
		if frames := o.figures(`(\d+) frames`); frames[0][0] != guidePairs {
			o.Errorf("the stream had %v frames", frames[0][0])
		}
	},
	"compare": func(o outcome) {
		o.wantSchedules("table", 2, 3)
		o.wantSchedules("lambdas", 2, 2)
	},
	"go": func(o outcome) {
		const firstLayer, secondLayer = (5*5*3 + 1) * 16, (3*3*16 + 1) * 16
		if size := must(os.Stat(o.path("mine/first/model.safetensors"))).Size(); size/4 < firstLayer+secondLayer || size/4 > 3*(firstLayer+secondLayer) {
			o.Errorf("a model of %d bytes does not hold the guide's network", size)
		}
		o.figures(`blocks +loss ([\d.]+)`)
	},
	"kitti": func(o outcome) {
		submission := must(zip.OpenReader(o.path("submission.zip")))
		defer submission.Close()
		if len(submission.File) != testingPairs {
			o.Errorf("the submission has %d files", len(submission.File))
		}
		o.figures(`interrupted; go on`)
		scores := o.figures(`(?m)^ +all +\d+ +[\d.]+ +[\d.]+ +([\d.]+)`) // stopped, extended, without the CRFs, and the two that are compared
		finals := o.figures(`bad3 is ([\d.]+)%`)                         // resumed, extended and fine-tuned
		if len(scores) != 5 || len(finals) != 3 {
			o.Fatalf("eval gives %v, and train %v", scores, finals)
		}
		stopped, extended, tuned := scores[0][0], finals[1][0], finals[2][0]
		if scores[1][0] != extended || scores[2][0] == extended || scores[3][0] != extended || scores[4][0] != tuned || extended >= stopped || tuned > 15 {
			o.Errorf("eval gives %v, and train %v", scores, finals)
		}
		if status := must(run.Folder(o.path("kitti")).Status()); !slices.Equal(status.Settings.Extensions, []int{10}) {
			o.Errorf("the run's extensions are %v", status.Settings.Extensions)
		}
		if !strings.Contains(string(must(os.ReadFile(o.path("report.html")))), "tuned minus kitti") {
			o.Error("the report does not compare the models")
		}
	},
	"python": func(o outcome) {
		for _, right := range o.figures(`right alone: (\d+)%, with the CRF: (\d+)%`) {
			if right[1] < max(85, right[0]+10) {
				o.Errorf("%v%% are right alone, and %v%% with the CRF", right[0], right[1])
			}
		}
		o.wantNearTruth("disparity.pfm", must(disparity.ReadFile(o.path("disparity.pfm"))))
	},
}
