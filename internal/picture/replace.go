package picture

import (
	"fmt"
	"image/color"
	"image/png"
	"io"
	"math"
	"os"

	"github.com/liftcrf/liftcrf/internal/imagefile"
)

// CheckReplaceable refuses to write a coloured map over a file that is none, such as a camera's image.
func CheckReplaceable(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return nil //nolint:nilerr // there is nothing to lose, or writing reports it
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || info.Size() == 0 || isColouredMap(file) {
		return nil //nolint:nilerr // the same
	}
	return fmt.Errorf("%s exists, and is not a picture of a map: choose another name, or give `overwrite`", path)
}

func isColouredMap(file *os.File) bool {
	config, err := png.DecodeConfig(file)
	if err != nil || config.ColorModel != color.RGBAModel || imagefile.CheckSize(config.Width, config.Height) != nil {
		return false
	}
	picture, err := png.Decode(io.NewSectionReader(file, 0, math.MaxInt64))
	if err != nil {
		return false
	}
	ours := map[color.Color]bool{color.RGBA{A: 255}: true}
	for k := range 1024 {
		ours[color.RGBAModel.Convert(DarkToLight(float64(k)/1023))] = true
	}
	size, foreign := picture.Bounds().Size(), 0
	for i := range size.X * size.Y {
		if !ours[picture.At(i%size.X, i/size.X)] {
			foreign++
		}
	}
	return 10*foreign <= size.X*size.Y // an inset scale covers no more
}
