package imagefile

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"image"
	"image/color"
	"image/jpeg"
	"image/png"
	"slices"
	"strings"
	"testing"

	"github.com/liftcrf/liftcrf/internal/memtest"
)

var bounds = image.Rect(0, 0, 2, 1)

func pngOf(t testing.TB, m image.Image) string {
	t.Helper()
	var content strings.Builder
	if err := png.Encode(&content, m); err != nil {
		t.Fatal(err)
	}
	return content.String()
}

func wantPixels(t *testing.T, files map[string]string, want ...uint16) {
	t.Helper()
	for name, content := range files {
		if m, err := Decode(strings.NewReader(content)); err != nil || m.Width != 2 || !slices.Equal(rgbOf(m), want) {
			t.Errorf("%s: got %v, %v; want %v", name, m, err, want)
		}
	}
}

func TestLosslessFormatsAgree(t *testing.T) {
	wantPixels(t, map[string]string{
		"RGB":          pngOf(t, &image.RGBA{Pix: []uint8{1, 2, 3, 255, 10, 32, 255, 255}, Stride: 8, Rect: bounds}),
		"RGBA":         pngOf(t, &image.NRGBA{Pix: []uint8{1, 2, 3, 0, 10, 32, 255, 7}, Stride: 8, Rect: bounds}),
		"16-bit RGBA":  pngOf(t, &image.NRGBA64{Pix: []uint8{1, 1, 2, 2, 3, 3, 0, 0, 10, 10, 32, 32, 255, 255, 9, 9}, Stride: 16, Rect: bounds}),
		"paletted":     pngOf(t, &image.Paletted{Pix: []uint8{1, 0}, Stride: 2, Rect: bounds, Palette: color.Palette{color.NRGBA{10, 32, 255, 3}, color.NRGBA{1, 2, 3, 255}}}),
		"PPM":          "P6\n# made by a program\n2 1\n255\n\x01\x02\x03\n \xff",
		"PPM, Windows": "P6\r\n2 1\r\n255\r\n\x01\x02\x03\n \xff",
		"16-bit PPM":   "P6 2 1 65535 \x01\x01\x02\x02\x03\x03\n\n  \xff\xff",
		"plain PPM":    "P3 2 1 255\n1 2 3\n10  32 255",
	}, 0x101, 0x202, 0x303, 0xa0a, 0x2020, 0xffff)
	wantPixels(t, map[string]string{
		"grey":        pngOf(t, &image.Gray{Pix: []uint8{10, 255}, Stride: 2, Rect: bounds}),
		"16-bit grey": pngOf(t, &image.Gray16{Pix: []uint8{10, 10, 255, 255}, Stride: 4, Rect: bounds}),
		"PGM":         "P5 2 1 255\n\n\xff",
		"plain PGM":   "P2 2 1 51 2 51\n",
	}, 0xa0a, 0xa0a, 0xa0a, 0xffff, 0xffff, 0xffff)
	wantPixels(t, map[string]string{
		"dim 16-bit grey": pngOf(t, &image.Gray16{Pix: []uint8{0, 1, 0, 2}, Stride: 4, Rect: bounds}),
	}, 1, 1, 1, 2, 2, 2)
}

func TestJPEG(t *testing.T) {
	var content bytes.Buffer
	source := &image.RGBA{Pix: bytes.Repeat([]uint8{200, 100, 50, 255}, 2), Stride: 8, Rect: bounds}
	if err := jpeg.Encode(&content, source, &jpeg.Options{Quality: 100}); err != nil {
		t.Fatal(err)
	}
	m, err := Decode(&content)
	if err != nil {
		t.Fatal(err)
	}
	for c, want := range []int{200, 100, 50} {
		if got := m.Stored(0, c); got < want-2 || got > want+2 {
			t.Errorf("channel %d is %d, want about %d", c, got, want)
		}
	}
}

func TestRefusals(t *testing.T) {
	whole := pngOf(t, image.NewGray(bounds))
	huge := []byte(whole)
	copy(huge[16:], "\x00\x01\x86\xa0\x00\x01\x86\xa0") // 100000 by 100000
	binary.BigEndian.PutUint32(huge[29:], crc32.ChecksumIEEE(huge[12:29]))
	for content, cause := range map[string]string{
		"":                              "is empty",
		"Plain text":                    "not a PNG",
		whole[:20]:                      "cut short",
		whole[:len(whole)-5]:            "cut short",
		string(huge):                    "160 GB to read, over the limit of 36 megapixels (576 MB); scale the image down, or set LIFTCRF_MAX_MEGAPIXELS=10000",
		"P5 2 2 255 abc":                "cut short",
		"P5 2 1 255 abcd":               "longer than its header says",
		"P5 0 2 255 ":                   "0x2",
		"P5 1 1 9 a":                    "value 97",
		"P5 1 1 70000 ab":               "70000",
		"P6 4294967296 4294967296 255 ": LimitVariable,
	} {
		if _, err := Decode(strings.NewReader(content)); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%.20q: got %v, want %q", content, err, cause)
		}
	}
}

func TestLimit(t *testing.T) {
	if CheckSize(3000, 2000) != nil || CheckSize(7680, 4320) != nil || CheckSize(8000, 6000) == nil {
		t.Error("the default limit is not between 8K video and 48 megapixels")
	}
	t.Setenv(LimitVariable, "48")
	if err := CheckSize(8000, 6000); err != nil {
		t.Error(err)
	}
	t.Setenv(LimitVariable, "lots")
	if err := CheckSize(1, 1); err == nil {
		t.Error("accepted a limit that is no number")
	}
}

func FuzzDecode(f *testing.F) {
	f.Setenv(LimitVariable, "0.1")
	for _, content := range []string{"P2 2 1 51 2 51", "P6\n#\r\n1 1 300\nabcdef", pngOf(f, image.NewNRGBA(bounds))} {
		f.Add([]byte(content))
	}
	for _, name := range []string{"rgb.bmp", "lzw.tif", "lossless.webp", "turned.jpg", "turned.png"} {
		f.Add([]byte(stored(f, name)))
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		memtest.Within(t, 64<<20+100*len(content), func() {
			if m, err := Decode(bytes.NewReader(content)); err == nil && (len(m.Pix) != m.Channels*m.Width*m.Height || m.Stored(0, 0) > m.White) {
				t.Errorf("got %+v", m)
			}
		})
	})
}
