package depth

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"testing"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/disparity"
)

func Example() {
	cameras := Calibration{Focal: 720, Baseline: 0.5}
	fmt.Println(cameras.Map(&disparity.Map{Width: 3, Height: 1, Pix: []float32{36, 9, 0}}).Pix)
	// Output: [10 40 NaN]
}

func TestCloud(t *testing.T) {
	coloured := &dataset.Image{Width: 2, Height: 1, Channels: 3, Pix: []uint8{0, 0, 0, 1, 2, 3}}
	var file bytes.Buffer
	cameras := Calibration{Focal: 100, Baseline: 0.5, CentreX: -24, CentreY: 25, FocalY: 50, Offset: 5}
	if err := cameras.EncodePLY(&file, &disparity.Map{Width: 2, Height: 1, Pix: []float32{-5, 20}}, coloured); err != nil {
		t.Fatal(err)
	}
	header, body, _ := bytes.Cut(file.Bytes(), []byte("end_header\n"))
	var point struct {
		At     [3]float32
		Colour [3]uint8
	}
	read, err := binary.Decode(body, binary.LittleEndian, &point)
	if err != nil || read != len(body) || !bytes.Contains(header, []byte("vertex 1\n")) || point.At != [3]float32{0.5, -1, 2} || point.Colour != [3]uint8{1, 2, 3} {
		t.Errorf("got %s%+v (%v)", header, point, err)
	}
}
