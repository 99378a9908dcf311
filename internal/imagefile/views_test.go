package imagefile

import (
	"bytes"
	"fmt"
	"image"
	"image/jpeg"
	"strings"
	"testing"
)

func TestEachOrientationIsTurnedUpright(t *testing.T) {
	for orientation := 2; orientation <= 8; orientation++ {
		m := decoded(t, stored(t, fmt.Sprintf("orientation%d.png", orientation)))
		for i := range 6 {
			if m.Width != 3 || m.Stored(i, 0) != i+1 {
				t.Fatalf("the orientation %d gives %+v", orientation, m)
			}
		}
	}
}

// halved returns a JPEG file whose first half is dark, with a JPS descriptor unless that is empty.
func halved(t testing.TB, size, half image.Point, descriptor string) string {
	frame := image.NewGray(image.Rectangle{Max: size})
	for i := range frame.Pix {
		frame.Pix[i] = 200
		if i%size.X < half.X && i/size.X < half.Y {
			frame.Pix[i] = 40
		}
	}
	var file bytes.Buffer
	if err := jpeg.Encode(&file, frame, nil); err != nil {
		t.Fatal(err)
	}
	if descriptor != "" {
		descriptor = "\xff\xe3\x00\x12_JPSJPS_\x00\x04" + descriptor + "\x00\x00"
	}
	return "\xff\xd8" + descriptor + file.String()[2:]
}

func TestViews(t *testing.T) {
	view, wide, tall := image.Pt(16, 8), image.Pt(32, 8), image.Pt(16, 16)
	mpo := stored(t, "stereo.mpo")
	const inOrder, crossed = "16x8: 40 and 200", "16x8: 200 and 40"
	for _, c := range []struct{ name, content, want string }{
		{"a.jpg", halved(t, wide, view, ""), inOrder},
		{"a.JPS", halved(t, wide, view, ""), crossed},
		{"a.pns", halved(t, wide, view, ""), crossed},
		{"a.jpg", halved(t, wide, view, "\x00\x00\x02\x01"), crossed},
		{"a.jps", halved(t, wide, view, "\x00\x04\x02\x01"), inOrder},
		{"a.jps", halved(t, tall, view, "\x00\x04\x03\x01"), inOrder},
		{"a.jps", halved(t, wide, view, "\x00\x00\x04\x01"), "anaglyph"},
		{"a.jpg", halved(t, image.Pt(31, 8), view, ""), "two halves of one size"},
		{"a.mpo", mpo, inOrder},
		{"a.jpg", mpo, inOrder},
		{"a.mpo", mpo[:strings.LastIndex(mpo, "\xff\xd8")], "cut short"},
		{"a.mpo", mpo[:len(mpo)-20], "cut short"},
		{"a.mpo", stored(t, "album.mpo"), inOrder},
		{"a.jpg", stored(t, "album.mpo"), "8x8"},
		{"a.mpo", halved(t, wide, view, ""), "no second view"},
		{"a.heic", "\x00\x00\x00\x18ftypheic\x00\x00\x00\x00mif1heic", "HEIC"},
	} {
		views, err := DecodeViews(strings.NewReader(c.content), c.name)
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprintf("%dx%d: %d and %d", views.Right.Width, views.Left.Height, views.Left.Stored(0, 0), views.Right.Stored(0, 0))
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestADamagedIndexGivesOnlyPartOfTheFile(t *testing.T) {
	mpo := stored(t, "stereo.mpo")
	index := strings.Index(mpo, "MPF\x00")
	for at := index - 2; at < index+100; at++ {
		for _, value := range []byte{0, 5, 0xff} {
			content := []byte(mpo)
			content[at] = value
			if p := packingOf(content); !bytes.HasSuffix(content, p.second) {
				t.Fatalf("with %d at %d, the second view is not in the file", value, at)
			}
		}
	}
}
