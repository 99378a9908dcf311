package corpus_test

import (
	"fmt"
	"image"
	"image/draw"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/dataset/corpus"
	"github.com/liftcrf/liftcrf/dataset/synthetic"
	"github.com/liftcrf/liftcrf/internal/surveys"
)

func write(t testing.TB, path, content string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o666); err != nil {
		t.Fatal(err)
	}
}

// add writes a pair for each name, which takes the place of * in three paths. Its images hold the bytes of their own path.
func add(t testing.TB, paths, names string) {
	t.Helper()
	for name := range strings.FieldsSeq(names) {
		files := strings.Fields(strings.ReplaceAll(paths, "*", name))
		write(t, files[0], fmt.Sprintf("P5 99 1 255 %-99s", files[0]))
		write(t, files[1], fmt.Sprintf("P5 99 1 255 %-99s", files[1]))
		write(t, files[2], "P5 99 1 65535 "+strings.Repeat("\x04\x00", 99))
	}
}

// split returns "training | validation | what is left out", or the error.
func split(t *testing.T, s corpus.Settings) string {
	t.Helper()
	c, err := corpus.Open(s)
	if err != nil {
		return filepath.ToSlash(err.Error())
	}
	defer c.Close()
	training, validation, err := c.Survey(t.Context(), nil)
	if err != nil {
		return err.Error()
	}
	names := func(set dataset.Set, survey *surveys.Survey) (all string) {
		if len(survey.Pairs) != len(set.Entries) || survey.Pixels != int64(99*len(set.Entries)) {
			t.Errorf("%d pairs have the survey %+v", len(set.Entries), survey)
		}
		for _, entry := range set.Entries {
			all += entry.Name + " "
		}
		return all
	}
	return names(c.Training, training) + "| " + names(c.Validation, validation) + "| " + strings.Join(training.Warnings, "; ")
}

func want(t *testing.T, s corpus.Settings, part string) {
	t.Helper()
	if got := split(t, s); !strings.Contains("^"+got+"$", part) {
		t.Errorf("%+v:\ngot  %s\nwant %s", s.Data, got, part)
	}
}

func of(paths ...string) corpus.Settings { return corpus.Settings{Data: paths} }

const (
	sceneFlow = "d/frames_cleanpass/*/left/6.pgm d/frames_cleanpass/*/right/6.pgm d/disparity/*/left/6.pgm"
	own       = "d/left/*.pgm d/right/*.pgm d/disparity/*.pgm"
)

func TestATestPartIsNeverTrainedOn(t *testing.T) {
	for _, c := range []struct{ paths, names string }{
		{sceneFlow, "TEST/a TEST/b TRAIN/a TRAIN/b"},
		{sceneFlow, "testset/a held-out/b trainset/a train_set/b"},
		{sceneFlow, "val/a Validation/b train/a train/b"},
		{"d/*/left.pgm d/*/right.pgm d/*/left_disp.pgm", "test/a test/b train/a train/b"},
		{"d/left/*.pgm d/right/*.pgm d/disparity/*.pgm", "test_3 4-Val train_1 2-train"},
		{"d/*/im0.pgm d/*/im1.pgm d/*/disp0GT.pgm", "testQ/map testH/map trainingQ/map trainingH/map"},
		{"d/*/image_clean/left/1.pgm d/*/image_clean/right/1.pgm d/*/disparity/left/1.pgm", "a/val b/val a/train b/train"},
		{"d/leftImg8bit/*_leftImg8bit.pgm d/rightImg8bit/*_rightImg8bit.pgm d/disparity/*_disparity.png", "test/a/1 val/a/2 train/a/3 train/a/4"},
		{
			"d/*-left-image/e/1.pgm d/*-right-image/e/1.pgm d/*-disparity-map/e/1.pgm", "a/test b/test a/train b/train",
		},
	} {
		t.Chdir(t.TempDir())
		add(t, c.paths, c.names)
		for _, val := range []string{"fifth", "none"} {
			splits := strings.Split(strings.ToLower(split(t, corpus.Settings{Data: []string{"d"}, Val: val})), "|")
			if len(splits) != 3 || strings.Count(splits[0]+splits[1], "train") != 2 || len(strings.Fields(splits[0]+splits[1])) != 2 ||
				!strings.HasPrefix(splits[2], " 2 pairs are left out") {
				t.Errorf("%s: got %q", c.paths, splits)
			}
		}
	}
}

func TestADataSetsOwnListsHoldPairsOut(t *testing.T) {
	for _, lists := range []map[string]string{
		{"train.txt": "1\n2\n5", "test.txt": "3\n4"},
		{"Training_list.CSV": "name\r\n1\r\n2\r\n5\r\n", "val.csv": "3", "rig-test.lst": "left/4.pgm right/4.pgm\nleft/9.pgm right/9.pgm"},
		{"test.csv": "left,right\nleft/3.pgm,right/3.pgm\nleft/4.pgm,right/4.pgm"},
		{"splits/train.txt": "1\n2\n5", "splits/test.txt": "3\n4"},
		{"splits.json": `{"seed": 1, "train": ["1", "2", "5"], "test": ["3", "4"]}`},
		{"splits.json": "{\n\t\"train\": [1, 2, 5],\n\t\"test\": [3, 4]\n}"},
		{"split.yaml": "train: [1, 2, 5]\nholdout:\n  - 3\n  - '4'"},
		{"trainlist.txt": "1\n2\n5", "testlist.txt": "3\n4"},
		{"frames.csv": ",name,part\n0,5,train\n1,4,test\n2,3,test\n3,2,train"},
		{"split.txt": "train 1\ntrain 2\ntest 3\nval 4"},
		{"pairs.csv": "left,right,split\nleft/1.pgm,right/1.pgm,train\nleft/3.pgm,right/3.pgm,test\nleft/4.pgm,right/4.pgm,Test"},
		{"train.txt": "1\n2\n5", "test.txt": "1\n2\n3\n4\n5", "._test.txt": "\x00\x05\x16\x07"},
	} {
		t.Chdir(t.TempDir())
		add(t, own, "1 2 3 4 5")
		for name, content := range lists {
			write(t, "d/"+name, content)
		}
		s := of("d")
		want(t, s, "^1 2 | 5 | 2 pairs are left out")
		s.TrainList = "list"
		write(t, "list", "1\n3")
		want(t, s, "^1 3 | 2 4 5 | $")
	}
	write(t, "d/train.txt", "notes on training")
	want(t, of("d"), "^1 2 3 4 | 5 | $")
}

func TestAListMayLeaveOutLeadingZeros(t *testing.T) {
	t.Chdir(t.TempDir())
	add(t, own, "01 02 05 06 10")
	write(t, "d/test.txt", "6\n10")
	want(t, of("d"), "^01 02 | 05 | 2 pairs are left out")
}

func TestATestPartAlone(t *testing.T) {
	t.Chdir(t.TempDir())
	add(t, sceneFlow, "TEST/a TEST/b")
	s := of("d/frames_cleanpass/TEST")
	want(t, s, "no pair is left to train on")
	if c, err := corpus.Open(s); err != nil || len(c.All().Entries) != 2 || len(c.Validation.Entries) != 1 {
		t.Errorf("it cannot be scored: %+v, %v", c, err)
	}
	s.TrainList = "list"
	write(t, "list", "b/6")
	want(t, s, "^b/6 | | 1 pair is left out (a/6)")

	add(t, strings.ReplaceAll(own, "d/", "test/"), "1 5") // a user's own name for a folder
	want(t, of("test"), "^1 | 5 | $")
	add(t, strings.ReplaceAll(own, "d/", "train/"), "2")
	want(t, of("test"), "own test part is not for training")
	want(t, of("train", "test"), "2 pairs are left out")
	add(t, strings.ReplaceAll(own, "d/", "train_val/"), "1 5")
	want(t, of("train_val"), "^1 | 5 | $")
}

func TestPassesOfAFrameStayTogether(t *testing.T) {
	t.Chdir(t.TempDir())
	add(t, sceneFlow, "a b")
	add(t, strings.ReplaceAll(sceneFlow, "clean", "final"), "a b")
	s := of("d")
	want(t, s, "^frames_cleanpass/b/6 frames_finalpass/b/6 | frames_cleanpass/a/6 frames_finalpass/a/6 | $")
	s.ValList = "val"
	write(t, "val", "frames_finalpass/b/6")
	want(t, s, "| frames_finalpass/b/6 | 1 pair is left out (frames_cleanpass/b/6): each is another pass")
	s.TrainList = "train"
	write(t, "train", "frames_cleanpass/b/6")
	want(t, s, "is another pass or exposure of a pair in val")
}

func TestCopiesAreKnownByTheirPixels(t *testing.T) {
	t.Chdir(t.TempDir())
	add(t, own, "1 2 5")
	for _, side := range []string{"left", "right"} { // in another format
		write(t, "d/"+side+"/2.pgm", "P2 99 1 255 "+strings.Trim(fmt.Sprintf("%d", fmt.Appendf(nil, "%-99s", "d/"+side+"/5.pgm")), "[]"))
	}
	s := of("d")
	want(t, s, "^1 | 5 | 1 pair is left out (2): each is a copy of a validation pair$")
	s.TrainList = "train"
	write(t, "train", "2")
	want(t, s, "^2 | 1 | 1 pair is left out (5): each is a copy of a training pair$")
	want(t, corpus.Settings{Data: s.Data, Stored: true}, "^1 2 | 5 | $")
}

func TestACopyInGreyIsKnownByItsTruth(t *testing.T) {
	t.Chdir(t.TempDir())
	scenes := synthetic.New(1, 2)
	original, _ := scenes.Entries[0].Read()
	other, _ := scenes.Entries[1].Read()
	grey := func(m *dataset.Image) *dataset.Image {
		to := image.NewGray(m.Bounds())
		draw.Draw(to, to.Rect, m, image.Point{}, draw.Src)
		return dataset.NewImage(to)
	}
	scenes.Entries = nil
	for _, views := range [][2]*dataset.Image{{original.Left, original.Right}, {grey(original.Left), grey(original.Right)}, {other.Left, other.Right}} {
		read := func() (*dataset.Pair, error) {
			return &dataset.Pair{Left: views[0], Right: views[1], Truth: original.Truth}, nil
		}
		scenes.Entries = append(scenes.Entries, &dataset.Entry{Name: fmt.Sprint(len(scenes.Entries)), Read: read})
	}
	c := corpus.Corpus{Validation: dataset.Set{Entries: scenes.Entries[:1]}, Training: dataset.Set{Entries: scenes.Entries[1:]}}
	if _, _, err := c.Survey(t.Context(), nil); err != nil || len(c.Training.Entries) != 1 || c.Training.Entries[0].Name != "2" {
		t.Errorf("%d pairs are trained on: %q, %v", len(c.Training.Entries), c.Training.Warnings, err)
	}
}

func addTwoKITTIs(t testing.TB) {
	t.Chdir(t.TempDir())
	add(t, "new/training/image_2/*_10.pgm new/training/image_3/*_10.pgm new/training/disp_occ_0/*_10.pgm", "000001 000002")
	add(t, "old/training/image_0/*_10.pgm old/training/image_1/*_10.pgm old/training/disp_occ/*_10.pgm", "000002 000003")
}

func TestAListNamesExactlyItsPairs(t *testing.T) {
	addTwoKITTIs(t)
	add(t, "other/training/image_2/*_10.pgm other/training/image_3/*_10.pgm other/training/disp_occ_0/*_10.pgm", "000001")
	const newTwo, oneAndThree = "^000001_10 000002_10 000003_10 | 000002_10 | $", "^000002_10 000002_10 | 000001_10 000003_10 | $"
	for list, part := range map[string]string{
		"new/training/image_2/000002_10.pgm":          newTwo,
		`C:\Data\KITTI\image_3\000002_10.PNG`:         newTwo,
		"new/000002":                                  newTwo,
		"image_2/000002_10.png image_3/000002_10.png": newTwo,

		"000001\n000003_10": oneAndThree,
		"\ufeff# chosen\r\n\r\n 000001\u00a0\r\n000003 # far": oneAndThree,
		"Name;\n\"000001\";\n;\n000003_10.png;":               oneAndThree,
		"000001, 000003":                                      oneAndThree,

		"000002":                               `line 1: "000002" fits more than one pair`,
		"000001\n000004":                       `line 2: the data has no pair "000004"`,
		"old/training/image_0/000001_10.png":   "no pair",
		"other/training/image_2/000001_10.pgm": "no pair",
		"# none":                               "val names no pair",
	} {
		write(t, "val", list)
		want(t, corpus.Settings{Data: []string{"new", "old"}, ValList: "val"}, part)
	}
	write(t, "val", "000001")
	want(t, corpus.Settings{Data: []string{"new"}, ValList: "val", TrainList: "val"}, "listed for both")
}

func TestAStoredRunKeepsItsPairs(t *testing.T) {
	addTwoKITTIs(t)
	write(t, "val", "new/training/image_2/000002_10.pgm")
	want(t, corpus.Settings{Data: []string{"new", "old"}, ValList: "val", Stored: true}, "^000001_10 000003_10 | 000002_10 000002_10 | $")
	add(t, sceneFlow, "TEST/a TEST/b TRAIN/a")
	want(t, corpus.Settings{Data: []string{"d/frames_cleanpass"}, Stored: true}, "^TEST/b/6 TRAIN/a/6 | TEST/a/6 | $")
}

func TestPairsInSubfoldersJoinThoseBesideThem(t *testing.T) {
	t.Chdir(t.TempDir())
	add(t, own, "1 5 day/2 day/late/3")
	want(t, of("d"), "^1 day/2 day/late/3 | 5 | $")
	want(t, corpus.Settings{Data: []string{"d"}, Stored: true}, "^1 | 5 | $")
}

func TestAScaleThatAppliesToNoFileIsRefused(t *testing.T) {
	t.Chdir(t.TempDir())
	add(t, own, "1 5")
	add(t, "e/left/*.pgm e/right/*.pgm e/depth/*.pgm", "1 5")
	add(t, "f/left/*.pgm f/right/*.pgm f/disparity/*.pfm", "1 5")
	depths := dataset.Capture{DepthScale: 1000}
	depths.Focal, depths.Baseline = 100, 0.1
	want(t, corpus.Settings{Data: []string{"d"}, Capture: depths}, "give `truth_depth`")
	want(t, corpus.Settings{Data: []string{"d"}, Capture: depths, Stored: true}, "^1 | 5 | ")
	want(t, corpus.Settings{Data: []string{"e"}, Capture: depths}, "^1 | 5 | ")
	want(t, corpus.Settings{Data: []string{"d"}, TruthFloatScale: 2}, "give `truth_scale`")
	want(t, corpus.Settings{Data: []string{"f"}, TruthScale: 2}, "give `truth_float_scale`")
}

func TestTruthInDoubtIsRefusedUnlessTrusted(t *testing.T) {
	t.Chdir(t.TempDir())
	add(t, own, "1 5")
	write(t, "d/disparity/1.pgm", "P5 99 1 65535 "+strings.Repeat("\x04\x00\x04\x00\xff\xff", 33))
	want(t, of("d"), "1.pgm: the truth holds the value 65535")
	want(t, corpus.Settings{Data: []string{"d"}, TruthHoles: "65535"}, "^1 | 5 | $")
	want(t, corpus.Settings{Data: []string{"d"}, TrustTruth: true}, "^1 | 5 | 1: the truth holds")
}

func FuzzList(f *testing.F) {
	f.Add([]byte("\ufeff# validation\r\n\r\n000001_10.PNG, \"000002\"\n"))
	path := filepath.Join(f.TempDir(), "names")
	f.Fuzz(func(t *testing.T, content []byte) {
		write(t, path, string(content))
		if c, err := corpus.Open(corpus.Settings{ValList: path}); err == nil && len(c.Training.Entries)+len(c.Validation.Entries) != len(c.All().Entries) {
			t.Errorf("%q loses a pair", content)
		}
	})
}
