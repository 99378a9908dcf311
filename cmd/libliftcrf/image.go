//go:build capi

package main

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"unsafe"

	"golang.org/x/sys/cpu"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/internal/imagefile"
	"github.com/liftcrf/liftcrf/internal/parallel"
	"github.com/liftcrf/liftcrf/internal/raster"
)

// A view is a liftcrf_image.
type view struct {
	path, channels              string
	pixels                      unsafe.Pointer
	width, height, bits, stride int
}

var layouts = map[string]raster.Layout{
	"grey": {Samples: 1},
	"rgb":  {Samples: 3},
	"rgba": {Samples: 4},
	"bgr":  {Samples: 3, BlueFirst: true},
	"bgra": {Samples: 4, BlueFirst: true},
}

func pairOf(left, right view) (*dataset.Pair, error) {
	if left.path != "" && right.path != "" {
		return dataset.ReadPair(left.path, right.path)
	}
	var images [2]*dataset.Image
	var errs [2]error
	parallel.For(2, func(_, k int) { images[k], errs[k] = []view{left, right}[k].image() })
	return &dataset.Pair{Name: "the pair", Left: images[0], Right: images[1]},
		cmp.Or(imagefile.Named("the left image", errs[0]), imagefile.Named("the right image", errs[1]))
}

func (v view) image() (*dataset.Image, error) {
	if v.path != "" {
		return dataset.ReadImage(v.path)
	}
	l, known := layouts[strings.ToLower(v.channels)]
	l.Bytes, l.LittleEndian = v.bits/8, !cpu.IsBigEndian
	rowBytes := v.width * l.Size()
	stride := cmp.Or(v.stride, rowBytes)
	switch {
	case v.width < 1 || v.height < 1:
		return nil, fmt.Errorf("it has %dx%d pixels", v.width, v.height)
	case v.pixels == nil:
		return nil, errors.New("it has neither a path nor pixels")
	case !known:
		return nil, fmt.Errorf("its channels are %q; give grey, rgb, rgba, bgr or bgra", v.channels)
	case v.bits != 8 && v.bits != 16:
		return nil, fmt.Errorf("its channels have %d bits; give 8 or 16", v.bits)
	}
	if err := imagefile.CheckSize(v.width, v.height); err != nil {
		return nil, err
	} else if stride < rowBytes || stride > mostBytes/v.height {
		return nil, fmt.Errorf("its stride is %d bytes, and a row has %d", stride, rowBytes)
	}
	bytes := unsafe.Slice((*byte)(v.pixels), stride*(v.height-1)+rowBytes)
	return (*dataset.Image)(l.Read(bytes, v.width, v.height, stride)), nil
}
