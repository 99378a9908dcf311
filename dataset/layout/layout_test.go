package layout

import (
	"archive/zip"
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/dataset/kitti"
	"github.com/liftcrf/liftcrf/dataset/synthetic"
	"github.com/liftcrf/liftcrf/internal/imagefile"
	"github.com/liftcrf/liftcrf/internal/surveys"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, path, content string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o777))
	must(t, os.WriteFile(path, []byte(content), 0o666))
}

// enter makes the working folder a new one with the given files, which "|" or white space divide. Each is a 16-bit
// image of one pixel. As truth, the first holds the disparity 1, the second 2, and so on.
func enter(t *testing.T, paths string) {
	t.Helper()
	t.Chdir(t.TempDir())
	files := strings.Fields(paths)
	if strings.Contains(paths, "|") {
		files = strings.Split(paths, "|")
	}
	for i, path := range files {
		write(t, path, fmt.Sprintf("P2 1 1 65535 %d", 256*(i+1)))
	}
}

// outcome describes a set by its layout and region, then each pair by its name and the positions that its left
// image, right image and truth had in enter, and then its warnings. Or it gives the first error.
func outcome(path string, options dataset.Options) string {
	set, err := Open(path, options)
	if err != nil {
		return filepath.ToSlash(err.Error())
	}
	defer set.Close()
	parts := []string{strings.TrimSpace(set.Layout + " " + string(set.Region))}
	for _, entry := range set.Entries {
		p, err := entry.Read()
		if err != nil {
			return filepath.ToSlash(err.Error())
		}
		part := fmt.Sprint(p.Name, " ", p.Left.Pix[0], p.Right.Pix[0])
		if p.Truth != nil {
			part += fmt.Sprint(" ", p.Truth.Pix[0])
		}
		parts = append(parts, part)
	}
	return filepath.ToSlash(strings.Join(append(parts, set.Warnings...), ", "))
}

func wantRefusal(t *testing.T, path, cause string) {
	t.Helper()
	if got := outcome(path, dataset.Options{}); !strings.Contains(got, cause) {
		t.Errorf("got %q, want %q", got, cause)
	}
}

func TestLayouts(t *testing.T) {
	const (
		images   = "image_2/a.png image_3/a.png "
		both     = images + "disp_occ_0/a.png disp_noc_0/a.png obj_map/a.png"
		grey     = "image_0/a.png image_1/a.png disp_occ/a.png disp_noc/a.png "
		training = "training/image_2/a.png training/image_3/a.png "
		held     = "testing/image_2/a.png testing/image_3/a.png "
	)
	none, occ, noc := dataset.Options{}, dataset.Options{Region: dataset.Occ}, dataset.Options{Region: dataset.Noc}
	for _, c := range []struct {
		files   string
		options dataset.Options
		want    string
	}{
		{both, none, "KITTI 2015 occ, a 1 2 3"},
		{both, noc, "KITTI 2015 noc, a 1 2 4"},
		{both, dataset.Options{TruthScale: 128}, "KITTI 2015 occ, a 1 2 6"},
		{images + "disp_noc_0/a.png", none, "KITTI 2015 noc, a 1 2 3"},
		{images + "disp_noc_0/a.png", occ, ". has no folder disp_occ_0 for the region occ; unpack it, or leave out `region`"},
		{both, dataset.Options{Region: "all"}, `the region "all" is unknown; use occ or noc`},
		{grey, none, "KITTI 2012 occ, a 1 2 3"},
		{grey + "colored_0/a.png colored_1/a.png", noc, "KITTI 2012 noc, a 5 6 4"},
		{training + held, none, "KITTI 2015, a 1 2"},
		{training + held, dataset.Options{Testing: true}, "KITTI 2015, a 3 4"},
		{held, none, "KITTI 2015, a 1 2"},
		{training, dataset.Options{Testing: true}, ". holds the training pairs and not the testing pairs; unpack the folder testing too"},
		{"a/image_2/a.png a/image_3/a.png b/image_0/a.png b/image_1/a.png", none, ". holds more than one set; give one of them, such as a or b"},
		{"training/image_2/a.png", none, "training has only one of the folders image_2 and image_3; unpack the other too"},
		{
			`image_2/000007_10.PNG Image_3/000007_10.png image_2/000002_10.png Image_3/000002_10.png image_2/000002_11.png
			image_2/.DS_Store image_2/._000002_10.png Image_3/Thumbs.db __MACOSX/image_2/._a.png`,
			none, "KITTI 2015, 000002_10 3 4, 000007_10 1 2",
		},
		{
			"left/a.png left/b.png right/b.png right/c.png", none,
			"left/a.png has no partner in right; add the missing image, or take the lone one away",
		},
		{
			"left/a.png right/a.png right/b.png right/c.png", none,
			"right/b.png and 1 more have no partner in left; add the missing image, or take the lone one away",
		},
		{
			"left/a.png right/a.png left/b.png right/b.png disparity/b.png disparity/c.png", none,
			"left and right folders, a 1 2, b 3 4 5, left/a.png has no partner in disparity, disparity/c.png has no partner in left",
		},
		{"mes données/Left/Café 1.jpg|mes données/right/cafe\u0301 1.ppm", none, "left and right folders, Café 1 1 2"},
		{"left/a.jpg left/a.png right/a.png", none, "left/a.jpg and a.png are for the same pair; keep one"},
		{"left/a.jpg left/a.png right/a.jpg right/a.png", none, "left/a.jpg and 1 more each have a second file, a.png, for the same pair; keep one"},
		{"left/a.png right/a.png", noc, ". does not say which pixels are occluded; leave out `region`"},
		{"left/a.exr right/a.exr", none, "left/a.exr and 1 more are in a format that is not read; convert it to PNG"},
		{"Teddy/im0.png Teddy/im1.png", none, "Middlebury, Teddy 1 2"},
	} {
		enter(t, c.files)
		if got := outcome(".", c.options); got != c.want {
			t.Errorf("%s:\ngot  %s\nwant %s", c.files, got, c.want)
		}
	}
}

func zipUp(t *testing.T, dir, path string) {
	t.Helper()
	var content bytes.Buffer
	archive := zip.NewWriter(&content)
	must(t, archive.AddFS(os.DirFS(dir)))
	must(t, archive.Close())
	write(t, path, content.String())
}

func TestKITTIFromAnywhere(t *testing.T) {
	enter(t, "")
	scenes := synthetic.New(1, 2)
	want, err := surveys.Take(t.Context(), scenes, nil)
	must(t, err)
	must(t, kitti.Write("data/kitti", scenes))
	zipUp(t, "data/kitti", "download.ZIP")
	paths := []string{"data", "data/kitti", "data/kitti/training/", "download.ZIP"}
	must(t, os.Mkdir("linked", 0o777))
	if os.Symlink("../data/kitti/training", "linked/training") == nil { // Windows may not allow it
		paths = append(paths, "linked")
	}
	for _, path := range paths {
		set, err := Open(path, dataset.Options{})
		must(t, err)
		got, err := surveys.Take(t.Context(), set, nil)
		if must(t, set.Close()); err != nil || !reflect.DeepEqual(got.Pairs, want.Pairs) {
			t.Errorf("%s: got %v, %v; want %v", path, got.Pairs, err, want.Pairs)
		}
	}
}

func TestFaultyFilesAreNamed(t *testing.T) {
	for _, c := range []struct{ file, content, cause string }{
		{"left/b.png", "\x89PNG\r\n\x1a\n", "the file is cut short"},
		{"right/b.png", "P2 2 1 9 0 0", "the right image is 2x1 and the left one 1x1"},
		{"disparity/b.png", "P2 1 2 999 1 1", "the truth is 1x2 and the images 1x1"},
		{"disparity/b.png", "P2 1 1 255 1", "8 bits"},
	} {
		enter(t, "left/a.png right/a.png disparity/a.png left/b.png right/b.png disparity/b.png")
		write(t, c.file, c.content)
		wantRefusal(t, ".", c.file+": "+c.cause)
	}
	enter(t, "notes/a.png")
	wantRefusal(t, "notes", "notes: found no stereo pairs")
	wantRefusal(t, "absent", "give a data set's folder")
	write(t, "part.zip", "PK\x03\x04")
	wantRefusal(t, "part.zip", "part.zip: the file is cut short")
}

func TestArchivesAreChecked(t *testing.T) {
	const image = "P5 1 1 255 a"
	for size, cause := range map[uint64]string{
		uint64(len(image)): "checksum error",
		1 << 40:            "unpacks to 1 TB, over the limit of 36 megapixels (576 MB); scale the image down, or set " + imagefile.LimitVariable,
	} {
		var content bytes.Buffer
		archive := zip.NewWriter(&content)
		for _, name := range []string{"left/a.pgm", "right/a.pgm"} {
			w, err := archive.CreateRaw(&zip.FileHeader{Name: name, CRC32: 1, CompressedSize64: uint64(len(image)), UncompressedSize64: size})
			must(t, err)
			_, err = w.Write([]byte(image))
			must(t, err)
		}
		must(t, archive.Close())
		enter(t, "")
		write(t, "a.zip", content.String())
		wantRefusal(t, "a.zip", cause)
	}
}
