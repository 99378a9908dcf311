package layout

import (
	"archive/zip"
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/liftcrf/liftcrf/camera"
	"github.com/liftcrf/liftcrf/dataset"
)

// In these tables the nth file holds 256·n, which is the disparity n at KITTI's scale.
func TestDataSetsAsTheyUnpack(t *testing.T) {
	const (
		eth3d     = "two_view_training/yard/im0.png two_view_training/yard/im1.png two_view_training_gt/yard/disp0GT.png "
		exposures = "Wood/Illum1/Exp0/view1.png Wood/Illum1/Exp0/view5.png Wood/Illum3/Exp2/view1.png Wood/Illum3/Exp2/view5.png Wood/disp1.png"
		sceneFlow = `frames_cleanpass/TEST/B/0001/left/0007.png frames_cleanpass/TEST/B/0001/right/0007.png
			disparity/TEST/B/0001/left/0007.png disparity/TEST/B/0001/right/0007.png
			frames_finalpass_webp/TEST/B/0001/left/0007.webp frames_finalpass_webp/TEST/B/0001/right/0007.webp`
		raw = "day/drive/image_02/data/07.png day/drive/image_03/data/07.png day/drive/image_00/data/07.png day/drive/image_01/data/07.png day/drive/image_02/timestamps.txt"
	)
	for _, c := range []struct{ files, path, want string }{
		{eth3d + "two_view_test/lake/im0.png two_view_test/lake/im1.png", ".", "ETH3D occ, two_view_test/lake 4 5, two_view_training/yard 1 2 3"},
		{eth3d, "two_view_training", "ETH3D occ, yard 1 2 3"},
		{eth3d, "two_view_training/yard", "ETH3D occ, yard 1 2 3"},
		{eth3d + "Pipes/im0.png Pipes/im1.png", ".", "ETH3D and Middlebury occ, Pipes 4 5, two_view_training/yard 1 2 3"},
		{exposures, ".", "Middlebury occ, Wood/Illum1/Exp0 1 2 0.9142857, Wood/Illum3/Exp2 3 4 0.9142857"},
		{exposures, "Wood/Illum3/Exp2", "Middlebury occ, Exp2 3 4 0.9142857"},
		{
			`map/im0.pgm map/im1.pgm map/disp0.pgm map/disp1.pgm tsukuba/scene1.row3.col3.ppm tsukuba/scene1.row3.col4.ppm
			tsukuba/truedisp.row3.col3.pgm tsukuba/scene1.row3.col1.ppm bull/im2.ppm bull/im6.ppm bull/disp2.pgm bull/im0.ppm bull/im1.ppm`,
			".", "Middlebury occ, bull 9 10 352, map 1 2 96, tsukuba 5 6 112",
		},
		{sceneFlow, ".", "Scene Flow occ, frames_cleanpass/TEST/B/0001/0007 1 2 3, frames_finalpass_webp/TEST/B/0001/0007 5 6 3"},
		{sceneFlow, "frames_cleanpass/TEST", "Scene Flow occ, B/0001/0007 1 2 3"},
		{"monkaa_frames_finalpass/a/left/1.png monkaa_frames_finalpass/a/right/1.png monkaa_disparity/a/left/1.png", ".", "Scene Flow occ, monkaa_frames_finalpass/a/1 1 2 3"},
		{"train-left-image/d/d_1.jpg train-right-image/d/d_1.jpg train-disparity-map/d/d_1.png", ".", "DrivingStereo, train-left-image/d/d_1 1 2 3"},
		{
			"test-left-image/left-image-full-size/d/1.png test-right-image/right-image-full-size/d/1.png test-disparity-map/disparity-map-full-size/d/1.png",
			".", "DrivingStereo at full size, d/1 1 2 6",
		},
		{"foggy/left-image-half-size/1.jpg foggy/right-image-half-size/1.jpg foggy/disparity-map-half-size/1.png", ".", "DrivingStereo, foggy/1 1 2 3"},
		{"part1/04/left.png part1/04/right.png part1/04/left_disp.png part1/04/right_disp.png", ".", "InStereo2K, part1/04 1 2 7.68"},
		{raw, ".", "KITTI raw, day/drive/07 1 2, day/drive/image_00/data/07.png is in another set (KITTI raw in grey) and left out; give its own folder to read it"},
		{raw, "day/drive/image_00", "KITTI raw in grey, 07 3 4"},
		{
			"leftImg8bit/train/ulm/ulm_1_leftImg8bit.png rightImg8bit/train/ulm/ulm_1_rightImg8bit.png disparity/train/ulm/ulm_1_disparity.png",
			".", "Cityscapes, train/ulm/ulm_1 1 2 2.9960938",
		},
		{"left/left_001.png right/right_001.png disparity/disp_001.png", ".", "left and right folders, left_001 1 2 3"},
		{"left/Left-2.png right/Right-2.png disparity/2.png", ".", "left and right folders, Left-2 1 2 3"},
		{"left/3_left.png right/3_right.png disparity/3_left.png", ".", "left and right folders, 3 1 2 3"},
		{"left01.jpg right01.jpg disp01.png left02.jpg right02.jpg", ".", "left and right files, left01 1 2 3, left02 4 5"},
		{"a/left.png a/right.png", ".", "left and right files, a 1 2"},
		{"left/day/1.png right/day/1.png disparity/day/1.png", ".", "left and right folders with subfolders, day/1 1 2 3"},
	} {
		enter(t, c.files)
		if got := outcome(c.path, dataset.Options{}); got != c.want {
			t.Errorf("%s in %s:\ngot  %s\nwant %s", c.path, c.files, got, c.want)
		}
	}
}

func TestWhatIsLeftOutIsNamed(t *testing.T) {
	const pair, own = "left/a.png right/a.png ", "left and right folders, a 1 2, "
	for files, want := range map[string]string{
		pair + "left/b.bmp right/b.tif":          own + "b 3 4",
		pair + "left/a.json left/notes.txt":      "left and right folders, a 1 2",
		pair + "left/b.heic right/b.heic":        "left/b.heic and 1 more are in a format that is not read; convert it to PNG",
		pair + "left/k.npz right/k.npz":          own + "left/k.npz and 1 more are in a format that is not read; convert it to PNG",
		pair + "left/b.png right/b.exr":          "right/b.exr is in a format that is not read; convert it to PNG",
		pair + "left/preview.bmp":                own + "left/preview.bmp has no partner in right; it is left out",
		pair + "left/a.tif":                      own + "left/a.tif is left out in favour of the .png file of the same name",
		pair + "disparity/a.npy disparity/a.png": "disparity/a.npy and a.png are for the same pair; keep one",
		pair + "old/left/b.png old/right/b.png":  own + "old/left/b.png is in another set (left and right folders) and left out; give its own folder to read it",
		pair + "Pipes/im0.png Pipes/im1.png":     own + "Pipes/im0.png is in another set (Middlebury) and left out; give its own folder to read it",
		"a/im0.png a/im1.png a/im0.ppm":          "Middlebury, a 1 2, a/im0.ppm is left out in favour of the .png file of the same name",
		"a/im0.png a/im1.png b/im1.png":          "Middlebury, a 1 2, b/im1.png has no partner im0; it is left out",
		"a/im0.png a/im1.png b/im0.png":          "b/im0.png has no partner im1; add the missing image, or take the lone one away",
	} {
		enter(t, files)
		if got := outcome(".", dataset.Options{}); got != want {
			t.Errorf("%s:\ngot  %s\nwant %s", files, got, want)
		}
	}
}

func truthAt(t *testing.T, options dataset.Options) string {
	t.Helper()
	set, err := Open(".", options)
	must(t, err)
	pair, err := set.Entries[0].Read()
	must(t, err)
	return fmt.Sprint(set.Layout, " ", pair.Truth.Pix, pair.Notes, " ", pair.Doubt)
}

func TestEncodingsOfTruth(t *testing.T) {
	const image, minusTwoMinusSixZero = "P2 3 1 255 1 2 3", "Pf 3 1 1\n\xc0\x00\x00\x00\xc0\xc0\x00\x00\x00\x00\x00\x00"
	sintel := map[string]string{
		"final_left/cave/1.pgm": image, "final_right/cave/1.pgm": image, "disparities/cave/1.png": "P3 3 1 255 0 0 0  1 32 0  70 1 128",
		"occlusions/cave/1.pgm": "P2 3 1 255 0 255 0", "outofframe/cave/1.pgm": "P2 3 1 1 0 0 1",
	}
	own := map[string]string{"left/1.pgm": image, "right/1.pgm": image, "disparity/1.pfm": minusTwoMinusSixZero}
	for _, c := range []struct {
		files   map[string]string
		options dataset.Options
		want    string
	}{
		{sintel, dataset.Options{}, "Sintel [0 4.5 280.02344] [] <nil>"},
		{sintel, dataset.Options{Region: dataset.Noc}, "Sintel [0 NaN NaN] [] <nil>"},
		{
			map[string]string{"image_clean/left/1.pgm": image, "image_clean/right/1.pgm": image, "disparity/left/1.pfm": minusTwoMinusSixZero},
			dataset.Options{}, "FlyingThings3D subset [2 6 -0] [] <nil>",
		},
		{own, dataset.Options{TruthFloatScale: -4, TruthHoles: "0"}, "left and right folders [0.5 1.5 NaN] [] <nil>"},
		{own, dataset.Options{TruthHoles: "none"}, "left and right folders [-2 -6 0] [] the truth is negative, so its sign looks wrong; give `truth_float_scale = -1`, or `truth_float_scale = 1` to take it as it stands"},
	} {
		t.Chdir(t.TempDir())
		for path, content := range c.files {
			write(t, path, content)
		}
		if got := truthAt(t, c.options); got != c.want {
			t.Errorf("got  %s\nwant %s", got, c.want)
		}
	}
}

func TestTruthOfAnUnreadKindIsDoubted(t *testing.T) {
	content, err := os.ReadFile("../../internal/imagefile/testdata/float.tif")
	must(t, err)
	enter(t, "left/a.png right/a.png")
	write(t, "disparity/a.tif", string(content))
	set, err := Open(".", dataset.Options{})
	must(t, err)
	if pair, err := set.Entries[0].Read(); err != nil || pair.Truth != nil || !strings.Contains(fmt.Sprint(pair.Doubt), "this kind of tiff file") {
		t.Errorf("got %+v, %v", pair, err)
	}
}

func TestTruthUnderAnotherNameIsDoubted(t *testing.T) {
	for files, want := range map[string]string{
		"left/day/a.png right/day/a.png gt/day/a.png": "a folder called disparity",
		"left/a.png right/a.png":                      "a (1).png has no images",
	} {
		enter(t, files)
		if !strings.Contains(files, "gt/") {
			write(t, "disparity/a (1).png", "")
		}
		set, err := Open(".", dataset.Options{})
		must(t, err)
		if pair, err := set.Entries[0].Read(); err != nil || !strings.Contains(fmt.Sprint(pair.Doubt), want) {
			t.Errorf("%s: got %+v, %v", files, pair, err)
		}
	}
}

func TestLayoutsWithDepths(t *testing.T) {
	rig := dataset.Options{Capture: dataset.Capture{Settings: camera.Settings{Focal: 768, Baseline: 0.5}}}
	for files, want := range map[string]string{ // the depth's file holds 768
		"d/image_02/data/7.png d/image_03/data/7.png d/proj_depth/groundtruth/image_02/7.png": "KITTI raw, d/7 1 2 128",
		"d/image_left/7_left.png d/image_right/7_right.png d/depth_left/7_left_depth.png":     "TartanAir, d/7 1 2 128",
		"d/7.left.jpg d/7.right.jpg d/7.left.depth.png d/7.right.depth.png d/7.left.json":     "Falling Things, d/7 1 2 5000",
	} {
		enter(t, files)
		if got := outcome(".", rig); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestReflectiveTruthIsAPart(t *testing.T) {
	enter(t, "image_0/a.png image_1/a.png disp_noc/a.png disp_refl_noc/a.png")
	set, err := Open(".", dataset.Options{Parts: true})
	must(t, err)
	pair, err := set.Entries[0].Read()
	if must(t, err); len(pair.Parts) != 2 || pair.Parts[1].Name != "noc reflective" || pair.Parts[1].Truth.Pix[0] != 4 {
		t.Errorf("got %v", pair.Parts)
	}
}

func TestAFileThatChangesIsNamed(t *testing.T) {
	enter(t, "left/a.png right/a.png disparity/a.png")
	set, err := Open(".", dataset.Options{})
	must(t, err)
	for i, content := range []string{"P2 1 1 65535 768", "P2 1 1 65535 768", "P2 1 1 65535 769", "P2 1 1 65535 768"} {
		write(t, "disparity/a.png", content)
		if _, err := set.Entries[0].Read(); strings.Contains(fmt.Sprint(err), "a.png: the file has changed") != (i == 2) {
			t.Errorf("reading %d: got %v", i, err)
		}
	}
}

func TestFilesOnDisk(t *testing.T) {
	const files = "k/disp_noc_0/a.png k/disp_occ_0/a.png k/image_2/a.png k/image_3/a.png k/obj_map/a.png"
	enter(t, files+" k/out/a.png")
	write(t, "pairs.txt", "k/image_2/a.png k/image_3/a.png")
	zipUp(t, "k", "k.zip")
	check := func(want string, set *dataset.Set, err error) {
		t.Helper()
		must(t, err)
		defer set.Close()
		if got := filepath.ToSlash(strings.Join(slices.Sorted(slices.Values(set.Files)), " ")); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	for path, want := range map[string]string{"k": files, "k.zip": "k.zip", "pairs.txt": "k/image_2/a.png k/image_3/a.png pairs.txt"} {
		set, err := Open(path, dataset.Options{})
		check(want, set, err)
	}
	set, err := OpenCaptured("k/image_2", "k/image_3", dataset.Capture{})
	check("k/image_2/a.png k/image_3/a.png", set, err)
}

func TestTwoFolders(t *testing.T) {
	enter(t, "cam0/left_7.png cam1/right_7.tif empty/notes.txt")
	if set, err := OpenCaptured("cam0", "cam1", dataset.Capture{}); err != nil || len(set.Entries) != 1 || set.Entries[0].Name != "left_7" {
		t.Errorf("got %+v, %v", set, err)
	}
	for cause, folders := range map[string][2]string{
		"left_7.png has no partner in empty": {"cam0", "empty"}, "empty holds no images": {"empty", "empty"}, "absent": {"cam0", "absent"},
	} {
		if _, err := OpenCaptured(folders[0], folders[1], dataset.Capture{}); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %q", err, cause)
		}
	}
}

func TestNamesThatAreNotUTF8(t *testing.T) {
	enter(t, "")
	if os.Mkdir("\xe9t\xe9", 0o777) != nil || !slices.ContainsFunc(names(t), func(name string) bool { return name == "\xe9t\xe9" }) {
		t.Skip("this file system takes only Unicode")
	}
	enter(t, "\xe9t\xe9/left/\xe8.png \xe9t\xe9/right/\xe8.png \xe9t\xe9/left/\xe9.png \xe9t\xe9/right/\xe9.png")
	if got, want := outcome(".", dataset.Options{}), "left and right folders, \xe8 1 2, \xe9 3 4"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	write(t, "pairs.txt", "\xe9t\xe9/left/\xe8.png \xe9t\xe9/right/\xe8.png")
	wantRefusal(t, "pairs.txt", "the list is not UTF-8")
}

func names(t *testing.T) []string {
	t.Helper()
	found, err := filepath.Glob("*")
	must(t, err)
	return found
}

func TestLinksThatLoop(t *testing.T) {
	enter(t, "a/im0.png a/im1.png")
	if os.Symlink("..", "a/up") != nil {
		t.Skip("no symbolic links here")
	}
	if got, want := outcome(".", dataset.Options{}), "Middlebury, a 1 2"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestArchivesFromWindows(t *testing.T) {
	enter(t, "")
	for want, headers := range map[string][]zip.FileHeader{
		"left and right folders, a 1 1":                      {{Name: `d\left\`}, {Name: `d\left\a.png`}, {Name: `d\right\a.png`}},
		"left and right folders, é 1 1":                      {{Name: "left/\x82.png", NonUTF8: true}, {Name: "right/é.png"}},
		"a.zip: the archive has a password; unpack it first": {{Name: "left/a.png", Flags: 1}},
	} {
		var content bytes.Buffer
		archive := zip.NewWriter(&content)
		for _, header := range headers {
			w, err := archive.CreateHeader(&header)
			if must(t, err); !strings.HasSuffix(header.Name, `\`) {
				fmt.Fprint(w, "P2 1 1 65535 256")
			}
		}
		must(t, archive.Close())
		write(t, "a.zip", content.String())
		if got := outcome("a.zip", dataset.Options{}); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestMalformedLayoutsAreRefused(t *testing.T) {
	for cause, l := range map[string]Layout{
		"needs a name": {Left: "a", Right: "b"},
		"{frame}":      {Name: "x", Left: "a/{name}", Right: "b/{frame}"},
		"brace":        {Name: "x", Left: "a/{name", Right: "b"},
		"regexp":       {Name: "x", Left: "a/{name:(}", Right: "b"},
	} {
		func() {
			defer func() {
				if got := fmt.Sprint(recover()); !strings.Contains(got, cause) {
					t.Errorf("got %s, want %q", got, cause)
				}
			}()
			Register(l)
		}()
	}
}

// No new warning may arise on the real data, whose truth is sound.
func TestRealDataRaisesNoDoubts(t *testing.T) {
	data := os.Getenv("LIFTCRF_DATA")
	if data == "" {
		t.Skip("LIFTCRF_DATA is not set")
	}
	for _, name := range []string{"kitti2015", "kitti2012", "middlebury", "eth3d"} {
		set, err := Open(filepath.Join(data, name), dataset.Options{})
		must(t, err)
		if set.Warnings != nil {
			t.Errorf("%s: %q", name, set.Warnings)
		}
		for _, entry := range set.Entries[:min(len(set.Entries), 25)] {
			if pair, err := entry.Read(); err != nil || pair.Truth == nil || pair.Notes != nil {
				t.Errorf("%s: got %v, or no truth, or notes", entry.Name, err)
			}
		}
	}
}
