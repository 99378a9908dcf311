package pretrained_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"testing"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/dataset/corpus"
	"github.com/liftcrf/liftcrf/stereo/eval"
	"github.com/liftcrf/liftcrf/stereo/pretrained"
)

func realData(t *testing.T) string {
	data := os.Getenv("LIFTCRF_DATA")
	if data == "" {
		t.Skip("LIFTCRF_DATA is not set")
	}
	return data
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func TestTheReadmeGivesTheBuiltInModelsBad3(t *testing.T) {
	var lines []byte
	add := func(number int, folders ...string) {
		for _, folder := range folders {
			lines = fmt.Appendf(lines, "%q ", filepath.Join(realData(t), folder, fmt.Sprintf("%06d_10.png", number)))
		}
		lines = append(lines, '\n')
	}
	for k := range 8 {
		add(5+5*k, "kitti2015/training/image_2", "kitti2015/training/image_3", "kitti2015/training/disp_noc_0")
	}
	for k := range 16 {
		add(48+k, "kitti2012/training/image_0", "kitti2012/training/image_1", "kitti2012/training/disp_noc")
	}
	list := filepath.Join(t.TempDir(), "pairs.txt")
	if err := os.WriteFile(list, lines, 0o600); err != nil {
		t.Fatal(err)
	}
	job := eval.Job{Data: corpus.Settings{Data: []string{list}}, Split: "all"}
	stated := regexp.MustCompile("`built-in` \\| \\*\\*([0-9.]+)%").FindSubmatch(must(os.ReadFile("../../README.md")))
	if stated == nil {
		t.Fatal("the README states no figure")
	}
	result := must(job.Model(t.Context(), must(pretrained.NewBuiltInPredictor())))
	if gap := float64(result.Bad3) - must(strconv.ParseFloat(string(stated[1]), 64)); result.Pairs != 24 || !(gap > -0.07 && gap < 0.07) {
		t.Errorf("bad3 is %v on %d pairs, and the README says %s", result.Bad3, result.Pairs, stated[1])
	}
}

func TestTheModelNeverSawThePairsThatScoreIt(t *testing.T) {
	data := realData(t)
	seen := must(pretrained.BuiltIn()).TrainedOn
	check := func(trained bool, folder, left, right string) {
		pair := must(dataset.ReadPair(filepath.Join(data, folder, left), filepath.Join(data, folder, right)))
		if slices.Contains(seen, pair.Fingerprint()) != trained {
			t.Errorf("%s/%s: trained on it should be %v", folder, left, trained)
		}
	}
	for _, n := range []int{1, 39, 5, 10, 15, 20, 25, 30, 35, 40} {
		check(n%5 != 0, "kitti2015/training", fmt.Sprintf("image_2/%06d_10.png", n), fmt.Sprintf("image_3/%06d_10.png", n))
	}
	for k := range 16 {
		for _, n := range []int{48 + k, 112 + k} {
			check(false, "kitti2012/training", fmt.Sprintf("image_0/%06d_10.png", n), fmt.Sprintf("image_1/%06d_10.png", n))
		}
	}
	for _, scene := range []string{"tsukuba", "venus", "teddy", "cones"} {
		check(false, "middlebury/stereo/MiddV2/"+scene, "imL.png", "imR.png")
	}
	for _, scene := range []string{"Teddy", "Adirondack", "Playroom", "Playtable", "Shelves"} {
		check(false, "middlebury/stereo/MiddEval3/trainingQ/"+scene, "im0.png", "im1.png")
	}
}
