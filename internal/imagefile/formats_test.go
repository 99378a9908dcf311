package imagefile

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	"image/jpeg"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// The files in testdata were written by Pillow, and planes.tif then had its tag changed. The sound ones hold the two pixels of TestLosslessFormatsAgree.
func stored(t testing.TB, name string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func decoded(t *testing.T, content string) *Image {
	t.Helper()
	m, err := Decode(strings.NewReader(content))
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func TestOtherProgramsFiles(t *testing.T) {
	files := map[string]string{}
	for _, name := range []string{"rgb.bmp", "lzw.tif", "lossless.webp"} {
		files[name] = stored(t, name)
	}
	wantPixels(t, files, 0x101, 0x202, 0x303, 0xa0a, 0x2020, 0xffff)
	if m := decoded(t, stored(t, "grey16.tif")); m.Stored(0, 0) != 7000 || m.Stored(1, 0) != 7255 {
		t.Errorf("a 16-bit TIFF file holds %v", m.Pix)
	}
}

func TestReadSize(t *testing.T) {
	plain := filepath.Join(t.TempDir(), "a.pgm")
	if err := os.WriteFile(plain, []byte("P5 2 1 255\n"), 0o666); err != nil {
		t.Fatal(err)
	}
	for _, path := range []string{plain, "testdata/lzw.tif", "testdata/turned.jpg"} {
		if width, height, err := ReadSize(path); width != 2 || height != 1 || err != nil {
			t.Errorf("%s is %dx%d, %v", path, width, height, err)
		}
	}
	if m, err := ReadFile("testdata/lzw.tif", Decode); err != nil || m.Stored(1, 2) != 255 {
		t.Errorf("a TIFF file on disk gives %v, %v", m, err)
	}
}

func TestReadBoth(t *testing.T) {
	read := func(content string) (*Image, error) { return Decode(strings.NewReader(content)) }
	if left, right, err := ReadBoth("P5 1 1 255 a", "P5 2 1 255 ab", read); err != nil || left.Width != 1 || right.Width != 2 {
		t.Errorf("got %v, %v and %v", left, right, err)
	}
	for _, files := range [][2]string{{"unknown", "P5 cut"}, {"P5 1 1 255 a", "unknown"}} {
		if _, _, err := ReadBoth(files[0], files[1], read); !errors.Is(err, errFormat) {
			t.Errorf("%q: got %v", files, err)
		}
	}
}

func TestSoundFilesAreNotCalledDamaged(t *testing.T) {
	for content, cause := range map[string]string{
		stored(t, "float.tif"):                         "floating-point disparities to PFM",
		stored(t, "planes.tif"):                        "a plane for each colour",
		"<!DOCTYPE html>\n<html>":                      "web page",
		"II+\x00\x08\x00":                              "BigTIFF",
		"version https://git-lfs.github.com/spec/v1\n": "git lfs pull",
		"\xff\xd8\xff\xc9\x00\x02":                     "this kind of jpeg file", // arithmetic coding
	} {
		if _, err := Decode(strings.NewReader(content)); err == nil || !strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), "damaged") {
			t.Errorf("got %v, want %q", err, cause)
		}
	}
}

func jpegOf(t testing.TB) string {
	t.Helper()
	source := image.NewRGBA(image.Rect(0, 0, 16, 16))
	for i := range source.Pix {
		source.Pix[i] = uint8(i*i) | 0xff*uint8(i%4/3)
	}
	var content bytes.Buffer
	if err := jpeg.Encode(&content, source, nil); err != nil {
		t.Fatal(err)
	}
	return content.String()
}

func TestHuffmanTables(t *testing.T) {
	whole := jpegOf(t)
	head, _, _ := strings.Cut(whole, "\xff\xc4")
	_, scan, _ := strings.Cut(whole, "\xff\xda")
	frame := head + "\xff\xda" + scan
	for content, like := range map[string]string{frame: whole, stored(t, "own-tables.jpg"): stored(t, "own-tables.jpg")} {
		want, err := jpeg.Decode(strings.NewReader(like))
		if err != nil || !slices.Equal(rgbOf(decoded(t, content)), rgbOf(Convert(want))) {
			t.Errorf("%.30q has other pixels than the standard library finds (%v)", content, err)
		}
	}
}

func TestTurned(t *testing.T) {
	plain := decoded(t, jpegOf(t))
	for name, orientation := range map[string]int{"turned.jpg": 6, "turned.png": 3, "turned.tif": 8} {
		if got := fmt.Sprint(Notes(plain, decoded(t, stored(t, name)))); !strings.Contains(got, fmt.Sprint("EXIF orientation ", orientation)) {
			t.Errorf("%s: got %s", name, got)
		}
	}
	if got := Notes(plain, decoded(t, stored(t, "own-tables.jpg"))); got != nil { // its orientation is 1
		t.Errorf("upright images give %q", got)
	}
}

func TestAFileOfSeveralImagesIsRefused(t *testing.T) {
	for name, want := range map[string]bool{"pages.tif": true, "frames.png": true, "preview.tif": false, "grey16.tif": false, "turned.png": false} {
		if _, err := Decode(strings.NewReader(stored(t, name))); (err != nil) != want || want && !strings.Contains(err.Error(), "several images") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestTheEndOfAHeader(t *testing.T) {
	files := map[string]string{}
	for _, end := range []string{"\n", " ", "\r", "\r\n", " \n", " \t\r\n", "\n\n", "  "} {
		for _, after := range []string{"", "\n", "\nP5 1 1 255 a"} {
			if after == "" || !slices.Contains([]string{"\n\n", "  "}, end) { // these two can be read both ways
				content := "P5 2 1 255" + end + "\x20\xff" + after
				files[fmt.Sprintf("%q", content)] = content
			}
		}
	}
	wantPixels(t, files, 0x2020, 0x2020, 0x2020, 0xffff, 0xffff, 0xffff)
}
