package kitti_test

import (
	"fmt"
	"log"
	"testing/fstest"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/dataset/kitti"
)

func ExampleOpen() {
	files := fstest.MapFS{ // or os.DirFS, or a zip.Reader
		"training/image_2/000007_10.png":    {},
		"training/image_3/000007_10.png":    {},
		"training/disp_noc_0/000007_10.png": {},
	}
	set, err := kitti.Open(files, "kitti", dataset.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(set.Layout, set.Region, set.Entries[0].Name)
	// Output: KITTI 2015 noc 000007_10
}
