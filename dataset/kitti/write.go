package kitti

import (
	"errors"
	"image"
	"image/draw"
	"image/png"
	"io"
	"os"
	"path/filepath"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/internal/fileio"
	"github.com/liftcrf/liftcrf/internal/mapfile"
)

// Write stores a set under dir/training as KITTI 2015 does, with 8-bit images and pairs numbered from 0.
func Write(dir string, set *dataset.Set) error {
	truth := "disp_occ_0"
	if set.Region == dataset.Noc {
		truth = "disp_noc_0"
	}
	for i, entry := range set.Entries {
		pair, err := entry.Read()
		if err != nil {
			return err
		}
		write := func(folder string, encode func(io.Writer) error) error {
			path := filepath.Join(dir, "training", folder, pairName(i)+".png")
			if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
				return err
			}
			return fileio.Write(path, encode)
		}
		err = errors.Join(write("image_2", eightBits(pair.Left)), write("image_3", eightBits(pair.Right)))
		if err == nil && pair.Truth != nil {
			err = write(truth, func(w io.Writer) error { return mapfile.Encode(w, ".png", (*mapfile.Map)(pair.Truth)) })
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func eightBits(m *dataset.Image) func(io.Writer) error {
	return func(w io.Writer) error {
		narrow := image.NewRGBA(m.Bounds())
		draw.Draw(narrow, narrow.Rect, m, image.Point{}, draw.Src)
		return png.Encode(w, narrow)
	}
}
