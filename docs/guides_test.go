package docs_test

import (
	"archive/zip"
	"errors"
	"fmt"
	"image"
	"image/color"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/liftcrf/liftcrf/dataset/kitti"
	"github.com/liftcrf/liftcrf/dataset/synthetic"
	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/internal/imagefile"
)

const guidePairs = 6

// testingPairs is how many a submission to KITTI 2015 must have.
const testingPairs = 200

// shortRuns stands in for liftcrf in the guides. It adds flags that make training take seconds, and stops the run kitti once, after stage 1.
const shortRuns = `liftcrf() {
  case $1 in
  train | compare) set -- "$@" --crop 64x32 --crops-per-pair 1 --pretrain-epochs 1 --set validate_every=0 ;;
  adapt) set -- "$@" --set crop=64x32 --set crops_per_pair=1 ;;
  esac
  if [[ $* == train*'--out kitti '* && ! -e kitti ]]; then
    env liftcrf "$@" &
    until [[ -e kitti/best.safetensors ]] || ! kill -0 $!; do sleep 0.05; done
    kill $!
    ! wait $!
  else
    command liftcrf "$@"
  fi
}
`

// camchain is in Kalibr's format, for images of the built-in scenes' size.
const camchain = `cam0: {camera_model: pinhole, intrinsics: [200, 200, %[1]d, %[2]d], resolution: [%[3]d, %[4]d],
  distortion_model: radtan, distortion_coeffs: [-0.01, 0, 0, 0]}
cam1: {camera_model: pinhole, intrinsics: [200, 200, %[1]d, %[2]d], resolution: [%[3]d, %[4]d],
  distortion_model: radtan, distortion_coeffs: [-0.01, 0, 0, 0],
  T_cn_cnm1: [[1, 0, 0, -0.1], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]]}
`

// millimetresAtOnePixel is camchain's focal length times its baseline.
const millimetresAtOnePixel = 200 * 100

// lidar returns the depths of every fourth row, in millimetres.
func lidar(truth *disparity.Map) image.Image {
	depths := image.NewGray16(image.Rect(0, 0, truth.Width, truth.Height))
	for i, d := range truth.Pix {
		if x, y := i%truth.Width, i/truth.Width; y%4 == 0 && d >= 1 {
			depths.SetGray16(x, y, color.Gray16{Y: uint16(millimetresAtOnePixel / d)})
		}
	}
	return depths
}

// writeInputs fills a folder with small files under the names that the guides use.
func writeInputs(dir string) error {
	scenes, at := synthetic.New(1, guidePairs), func(path string) string { return filepath.Join(dir, path) }
	pair := must(scenes.Entries[0].Read())
	width, height := pair.Left.Width, pair.Left.Height
	err := errors.Join(
		kitti.Write(at("unpacked"), scenes),
		os.CopyFS(at("unpacked/testing/image_2"), os.DirFS(at("unpacked/training/image_2"))),
		os.CopyFS(at("unpacked/testing/image_3"), os.DirFS(at("unpacked/training/image_3"))),
		os.CopyFS(at("recordings/left"), os.DirFS(at("unpacked/training/image_2"))),
		os.CopyFS(at("recordings/right"), os.DirFS(at("unpacked/training/image_3"))),
		os.Link(at("recordings/left/000000_10.png"), at("left.png")),
		os.Link(at("recordings/right/000000_10.png"), at("right.png")),
		imagefile.WritePNG(at("lidar.png"), lidar(pair.Truth)),
		os.WriteFile(at("camchain.yaml"), fmt.Appendf(nil, camchain, width/2, height/2, width, height), 0o600),
		os.Symlink(must(filepath.Abs("..")), at("liftcrf")),
	)
	dot := image.NewGray(image.Rect(0, 0, 1, 1))
	for n := guidePairs; n < testingPairs; n++ {
		for _, folder := range []string{"image_2", "image_3"} {
			err = errors.Join(err, imagefile.WritePNG(at(fmt.Sprintf("unpacked/testing/%s/%06d_10.png", folder, n)), dot))
		}
	}
	file := must(os.Create(at("data_scene_flow.zip")))
	archive := zip.NewWriter(file)
	return errors.Join(err, archive.AddFS(os.DirFS(at("unpacked"))), archive.Close(), file.Close())
}

// script joins a guide's code into one for bash. A block of another language is saved under the name in its first line.
func script(guide string) string {
	text := shortRuns
	for _, block := range fence.FindAllStringSubmatch(guide, -1) {
		if named := regexp.MustCompile(`^(?://|#) ([\w/]+\.\w+)\n`).FindStringSubmatch(block[2]); named != nil {
			text += fmt.Sprintf("cat >%s <<'END'\n%sEND\n", named[1], block[2])
		} else if block[1] == "sh" {
			text += block[2]
		}
	}
	return text
}

// The guides need bash, ffmpeg, and a python with liftcrf and torch.
func TestTheGuidesRun(t *testing.T) {
	if os.Getenv("LIFTCRF_TEST_GUIDES") == "" {
		t.Skip("LIFTCRF_TEST_GUIDES is not set")
	}
	bin := t.TempDir()
	if output, err := exec.Command("go", "build", "-o", bin, "../cmd/liftcrf").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	for _, guide := range must(filepath.Glob("guides/*.md")) {
		name := strings.TrimSuffix(filepath.Base(guide), ".md")
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if guideChecks[name] == nil {
				t.Fatal("guideChecks says nothing of this guide's results")
			}
			shell := exec.CommandContext(t.Context(), "bash", "-euxo", "pipefail", "-c", script(string(must(os.ReadFile(guide)))))
			shell.Dir, shell.Env = t.TempDir(), append(os.Environ(), "PATH="+bin+":"+os.Getenv("PATH"))
			if err := writeInputs(shell.Dir); err != nil {
				t.Fatal(err)
			}
			output, err := shell.CombinedOutput()
			if t.Log(string(output)); err != nil {
				t.Fatal(err)
			}
			guideChecks[name](outcome{t, shell.Dir, string(output)})
		})
	}
}
