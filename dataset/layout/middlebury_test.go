package layout

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/dataset/internal/tree"
)

// folder holds images one row high. Each is 48 throughout, but a mask is white at its first pixel alone.
func folder(width int, names string) fstest.MapFS {
	files := fstest.MapFS{}
	for name := range strings.FieldsSeq(names) {
		content := fmt.Sprintf("P5 %d 1 255 %s", width, strings.Repeat("\x30", width))
		switch {
		case strings.Contains(name, "occ") || strings.Contains(name, "all"):
			content = fmt.Sprintf("P5 %d 1 255 \xff%s", width, strings.Repeat("\x80", width-1))
		case strings.HasSuffix(name, ".pfm"):
			content = fmt.Sprintf("Pf %d 1 1 %s", width, strings.Repeat("\x42\x40\x00\x00", width))
		case name == "info.txt":
			content = "\ufeff2\r\n59\r\n"
		}
		files[name] = &fstest.MapFile{Data: []byte(content)}
	}
	return files
}

func firstScene(files fstest.MapFS, options dataset.Options) (*dataset.Pair, error) {
	set, err := openTree(tree.FS(files, "scene"), options)
	if err != nil {
		return nil, err
	}
	return set.Entries[0].Read()
}

func TestScalesAndMasks(t *testing.T) {
	for _, c := range []struct {
		width     int
		names     string
		options   dataset.Options
		disparity float32
		known     int
	}{
		{434, "im0.ppm im1.ppm im2.ppm im6.ppm disp2.pgm", dataset.Options{}, 6, 434},
		{450, "im2.png im6.png disp2.png occl.png", dataset.Options{Region: dataset.Noc}, 12, 1},
		{1800, "im2.ppm im6.ppm disp2.pgm", dataset.Options{}, 48, 1800},
		{413, "view1.png view5.png disp1.png", dataset.Options{}, 16, 413},
		{465, "view1.png view5.png disp1.png", dataset.Options{}, 16, 465},
		{698, "view1.png view5.png disp1.png", dataset.Options{}, 24, 698},
		{1240, "VIEW1.PNG view5.png disp1.png", dataset.Options{}, 48, 1240},
		{100, "view1.png view5.png disp1.png", dataset.Options{TruthScale: 6}, 8, 100},
		{9, "imL.png imR.png groundtruth.png info.txt all.png", dataset.Options{}, 24, 1},
		{9, "tsukuba-imL.png tsukuba-imR.png tsukuba-truedispL.png", dataset.Options{}, 3, 9},
		{9, "im0.png im1.png disp0GT.pfm mask0nocc.png", dataset.Options{}, 48, 9},
		{9, "im0.png im1.png disp0.pfm mask0nocc.png", dataset.Options{Region: dataset.Noc}, 48, 1},
	} {
		pair, err := firstScene(folder(c.width, c.names), c.options)
		if err != nil || pair.Truth == nil {
			t.Errorf("%v: got no truth, %v", c, err)
		} else if _, disparity, known := pair.Truth.Range(); disparity != c.disparity || known != c.known {
			t.Errorf("%v: got %v at %d pixels", c, disparity, known)
		}
	}
}

func TestMiddleburyRefusals(t *testing.T) {
	for _, c := range []struct {
		names  string
		region dataset.Region
		cause  string
	}{
		{"view1.png disp1.png", "", "no partner view5"},
		{"view1.png view5.png disp1.png", dataset.Noc, "no mask"},
		{"imL.png imR.png groundtruth.png", "", "`truth_scale`"},
		{"photo.png", "", dataset.ErrNoPairs.Error()},
	} {
		if _, err := firstScene(folder(9, c.names), dataset.Options{Region: c.region}); err == nil || !strings.Contains(err.Error(), c.cause) {
			t.Errorf("%v: got %v", c, err)
		}
	}
}
