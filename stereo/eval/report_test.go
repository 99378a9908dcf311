package eval

import (
	"errors"
	"fmt"
	"image"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/depth"
	"github.com/liftcrf/liftcrf/disparity"
)

func mapOf(width, height int, at func(x, y int) float32) *disparity.Map {
	m := disparity.New(width, height)
	for i := range m.Pix {
		m.Pix[i] = at(i%width, i/width)
	}
	return m
}

func viewOf(t *testing.T, pair *dataset.Pair, filter depth.Filter, e estimate) *view {
	t.Helper()
	v, err := newView(&trial{pair: pair, estimates: []estimate{e}}, filter)
	if err != nil {
		t.Fatal(err)
	}
	return v
}

func TestErrorsInMetresOfTheKeptPixels(t *testing.T) {
	// With a focal length times baseline of 120, the first row is 4 m away and the second 12 m.
	truth := mapOf(100, 2, func(_, y int) float32 { return []float32{30, 10}[y] })
	found := mapOf(100, 2, func(x, y int) float32 {
		if x < 10 {
			return 1 // 120 m, and not confident
		}
		return 120 / (120/truth.Pix[100*y] + float32(x-9)/100*float32(y+1)) // off by 0.01 to 0.9 m, or by twice that
	})
	confidence := mapOf(100, 2, func(x, _ int) float32 { return float32(min(x/10, 1)) })
	v := viewOf(t, &dataset.Pair{Truth: truth}, depth.Filter{MinConfidence: 0.5}, estimate{found, confidence})
	v.camera = &depth.Calibration{Focal: 600, Baseline: 0.2}
	m := &method{byDepth: newBands(depthEdges)}
	m.add(v, v.maps[0])
	if row := m.all.row(""); row.Pixels != 180 || row.Kept != 90 {
		t.Errorf("got %+v", row)
	}
	rows := m.byDepth.rows()
	if len(rows) != 2 || rows[0].Span("m") != "3 to 5 m" || rows[1].Span("m") != "10 to 20 m" {
		t.Fatalf("got %+v", rows)
	}
	for k, b := range rows {
		for got, want := range map[disparity.Figure]float64{b.Mean: 0.455, b.Median: 0.45, b.P95: 0.86} {
			if math.Abs(float64(got)/want/float64(k+1)-1) > 0.006 || b.Kept != 90 {
				t.Errorf("got %+v, and want %v among them", b, want*float64(k+1))
			}
		}
	}
}

func TestTheIntervalCoversTheTrueDifference(t *testing.T) {
	const trials, pairs, truth = 1000, 12, 0.5
	random, covered := rand.New(rand.NewPCG(1, 2)), 0
	for range trials {
		results := [2]Result{{method: &method{}}, {method: &method{}}}
		for range pairs {
			pixels, shared := 1000+random.Int64N(1000), 20*random.Float64()
			for k, bad3 := range []float64{shared, shared + truth + random.NormFloat64()} {
				r := &results[k]
				r.method.perPair = append(r.method.perPair, Row{Pixels: pixels, Bad3: disparity.Figure(bad3)})
				r.Bad3 += (disparity.Figure(bad3) - r.Bad3) * disparity.Figure(pixels) / disparity.Figure(r.Pixels+pixels)
				r.Pixels += pixels
			}
		}
		if d := differences(results[1], results[0])[0]; d.Low < truth && truth < d.High {
			covered++
		}
	}
	if covered < 930 || covered > 970 {
		t.Errorf("%d of %d intervals cover it", covered, trials)
	}
}

func TestEachKindOfErrorIsRecognised(t *testing.T) {
	const width, height = 240, 40
	truth := mapOf(width, height, func(x, _ int) float32 { // a pole before a wall
		if x >= 60 && x < 80 {
			return 30
		}
		return 10
	})
	random, grey := rand.New(rand.NewPCG(1, 2)), image.NewGray(image.Rect(0, 0, width, height))
	for i := range grey.Pix {
		grey.Pix[i] = map[int]uint8{7: 0, 8: 255, 9: 128}[i%width/20]
		if x := i % width; x < 140 || x >= 200 {
			grey.Pix[i] = uint8(random.Uint32())
		}
	}
	for _, c := range []struct {
		x     int
		found float32
		want  mistake
	}{
		{5, 20, unseen}, {50, 20, unseen}, {82, 30, spread}, {77, 10, lost}, {110, 14, slight}, {110, 1, tooFar}, {110, 30, tooNear},
		{150, 30, badLight}, {170, 30, badLight}, {190, 30, noTexture},
	} {
		found := truth.Filled()
		found.Pix[20*width+c.x] = c.found
		v := viewOf(t, &dataset.Pair{Left: dataset.NewImage(grey), Truth: truth}, depth.Filter{}, estimate{disparity: found})
		r := newReport([]*method{{}})
		if r.add(v); r.analyses[0].wrong() != 1 || r.analyses[0].mistakes[c.want] != 1 || r.examples[c.want].count != 1 {
			t.Errorf("%+v gives %v", c, r.analyses[0].mistakes)
		}
	}
}

func TestThePicturesOfTheWorstPairsFillTheirBudget(t *testing.T) {
	truth := mapOf(64, 8, func(int, int) float32 { return 10 })
	r := newReport([]*method{{}})
	add := func(wrongColumns int) {
		found := mapOf(64, 8, func(x, _ int) float32 { return 10 + 9*float32(min(max(wrongColumns-x, 0), 1)) })
		r.add(viewOf(t, &dataset.Pair{Truth: truth}, depth.Filter{}, estimate{disparity: found}))
	}
	add(20)
	r.bytes = pictureBytes - 5*r.bytes/2 // leaves room for two more
	for _, wrongColumns := range []int{3, 50, 7, 40, 1, 30} {
		add(wrongColumns)
	}
	var got []string
	for _, pair := range r.pairs {
		got = append(got, fmt.Sprint(pair.Number, pair.Rows != nil))
	}
	if want := []string{"2 true", "4 true", "6 true", "0 false", "3 false", "1 false", "5 false"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestAListThatMixesSetsIsComparedOnEach(t *testing.T) {
	set := &dataset.Set{Path: "list.txt", Layout: "list"}
	for _, left := range []string{"/d/new/left/1", "/d/new/left/2", "/d/old/a/left/3", "/d/old/b/left/4", "/d/old/b/left/5"} {
		set.Entries = append(set.Entries, &dataset.Entry{Files: []string{left}})
	}
	origin, truth := origins(set), mapOf(10, 1, func(int, int) float32 { return 10 })
	var results Results
	for _, wrong := range [][]int{{1, 1, 4, 5, 6}, {3, 3, 2, 3, 4}} {
		m := &method{}
		for i, pair := range set.Entries {
			found := mapOf(10, 1, func(x, _ int) float32 { return 10 + 9*float32(min(max(wrong[i]-x, 0), 1)) })
			m.addPair(entry{set: origin[pair]}, scored{estimate: estimate{disparity: found}}.tally(truth))
		}
		results = append(results, m.result(subject{}))
	}
	second := results.records()[1]
	got := reportPage{Methods: []column{{Label: "A"}, {Label: "B", record: second}}}.Verdicts()[0].Others
	want := []string{
		"In bad3 on new, A is better than B, by more than chance: 10.00 against 30.00. It wins 2 of the 2 pairs.",
		"In bad3 on old, B is better than A, by more than chance: 30.00 against 50.00. It wins 3 of the 3 pairs.",
	}
	if !slices.Equal(got, want) || len(second.Sets) != 2 {
		t.Errorf("got %q and %+v", got, second.Sets)
	}
	set.Entries = set.Entries[2:4]
	if got := origins(set)[set.Entries[0]]; got != "list.txt" {
		t.Errorf("a single scene counts as the set %s", got)
	}
}

func TestAReportOnFilesNamesTheBetterAndKeepsNamesAsText(t *testing.T) {
	t.Chdir(t.TempDir())
	for folder, wrong := range map[string]int{"truth": 0, "good": 1, "<b>poor": 9} {
		for pair := range 4 {
			m := mapOf(40, 10, func(x, y int) float32 { return float32(5 + y + 7*min(max(wrong*(9+pair)/9-x, 0), 1)) })
			if err := errors.Join(os.MkdirAll(folder, 0o700), disparity.WriteFile(fmt.Sprintf("%s/%d.pfm", folder, pair), m)); err != nil {
				t.Fatal(err)
			}
		}
	}
	job := Job{Truth: "truth", Report: "report.html", ErrorPictures: "errors"}
	results, err := job.Compare(t.Context(), Method{Estimates: Estimates{Path: "<b>poor"}}, Method{Estimates: Estimates{Path: "good"}})
	if err != nil || results[0].Bad3 != 26.25 || results[1].Bad3 != 2.5 {
		t.Fatalf("got %v and %v", results, err)
	}
	page, _ := os.ReadFile("report.html")
	if text := string(page); !strings.Contains(text, "good is better than &lt;b&gt;poor") || strings.Contains(text, "<b>") || strings.Contains(text, "ZgotmplZ") {
		t.Error("the verdict is missing, or the template has mangled a value")
	}
	if sheet, err := dataset.ReadImage("errors/3.pfm-errors.png"); err != nil || sheet.Width < 2*40 || sheet.Height < 3*10 {
		t.Errorf("the picture is missing, or lacks a panel: %v", err)
	}
}
