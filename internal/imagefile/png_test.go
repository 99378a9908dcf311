package imagefile

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"errors"
	"image"
	"image/png"
	"io"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/liftcrf/liftcrf/internal/fileio"
)

// randomPNG has random bytes under random filters. Few values make Paeth's ties common.
func randomPNG(random *rand.Rand, colours, depth byte, samples int) []byte {
	width, height, values := 1+random.IntN(9), 1+random.IntN(12), []int{3, 256}[random.IntN(2)]
	var data, file bytes.Buffer
	rows := zlib.NewWriter(&data)
	for range height {
		row := []byte{byte(random.IntN(5))}
		for range width * samples * int(depth) / 8 {
			row = append(row, byte(random.IntN(values)-1))
		}
		_, _ = rows.Write(row)
	}
	_ = rows.Close()
	file.WriteString(pngSignature)
	_ = writeChunk(&file, "IHDR", append(binary.BigEndian.AppendUint64(nil, uint64(width<<32|height)), depth, colours, 0, 0, 0))
	for part := range slices.Chunk(data.Bytes(), 20) {
		_ = writeChunk(&file, "IDAT", part)
	}
	_ = writeChunk(&file, "IEND", nil)
	return file.Bytes()
}

func TestPlainPNGIsReadAsGoReadsIt(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for trial := range 400 {
		colours, samples := []byte{0, 4, 2, 6}[trial%4], 1+trial%4
		content := randomPNG(random, colours, byte(8<<(trial/4%2)), samples)
		reference, err := png.Decode(bytes.NewReader(content))
		if err != nil {
			t.Fatal(err)
		}
		got, want := decodePlainPNG(content), Convert(reference)
		if got == nil || got.White != want.White || !slices.Equal(rgbOf(got), rgbOf(want)) {
			t.Fatalf("trial %d: got %+v, want %+v", trial, got, want.Image)
		}
		if decodePlainPNG(content[:len(pngSignature)+random.IntN(len(content)-len(pngSignature))]) != nil {
			t.Fatalf("trial %d: a file that is cut short is read", trial)
		}
		content[len(pngSignature)+random.IntN(len(content)-len(pngSignature))]++
		if decodePlainPNG(content) != nil {
			t.Fatalf("trial %d: a damaged file is read", trial)
		}
	}
}

func TestGoReadsAnEncodedMap(t *testing.T) {
	value := func(x, y int) uint16 { return uint16(x*x*977 - y*y*4099) }
	var file bytes.Buffer
	if err := EncodeGrey16(&file, 13, 7, func(y int, row []uint16) {
		for x := range row {
			row[x] = value(x, y)
		}
	}); err != nil {
		t.Fatal(err)
	}
	m, err := png.Decode(&file)
	if err != nil || m.Bounds() != image.Rect(0, 0, 13, 7) {
		t.Fatal(m, err)
	}
	for i := range 13 * 7 {
		if got := m.(*image.Gray16).Gray16At(i%13, i/13).Y; got != value(i%13, i/13) {
			t.Fatalf("pixel %d is %d", i, got)
		}
	}
}

func rgbOf(m *Image) []uint16 {
	rgb := make([]uint16, 3*m.Width*m.Height)
	m.RGB(rgb, 0)
	return rgb
}

func TestOnlyOurOwnFilesMayBeReplaced(t *testing.T) {
	t.Chdir(t.TempDir())
	grey := image.NewGray16(image.Rect(0, 0, 30, 20))
	err := errors.Join(
		WritePNG("picture.png", grey),
		fileio.Write("map.png", func(w io.Writer) error { return EncodeGrey16(w, 30, 20, func(int, []uint16) {}) }),
		fileio.Write("truth.PNG", func(w io.Writer) error { return png.Encode(w, grey) }),
		fileio.WriteBytes("mesh.ply", []byte("ply\nformat ascii 1.0\n")),
		fileio.WriteBytes("index.html", []byte("<title>liftcrf</title>")),
		fileio.WriteBytes("empty.png", nil),
	)
	if err != nil {
		t.Fatal(err)
	}
	for name, own := range map[string]bool{"picture.png": true, "map.png": true, "empty.png": true, "new.png": true, "truth.PNG": false, "mesh.ply": false, "index.html": false} {
		if err := fileio.CheckOwn(name); (err == nil) != own {
			t.Errorf("%s: got %v", name, err)
		}
	}
	for _, name := range []string{"picture.png", "map.png"} {
		if got, err := ReadFile(name, png.Decode); err != nil || got.Bounds() != grey.Rect {
			t.Errorf("%s is no longer a sound PNG file: %v", name, err)
		}
	}
}
