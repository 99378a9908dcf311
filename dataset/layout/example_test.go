package layout_test

import (
	"fmt"
	"log"
	"os"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/dataset/kitti"
	"github.com/liftcrf/liftcrf/dataset/layout"
	"github.com/liftcrf/liftcrf/dataset/synthetic"
)

func ExampleOpen() {
	dir, err := os.MkdirTemp("", "pairs")
	if err == nil {
		err = kitti.Write(dir, synthetic.New(1, 2))
	}
	if err != nil {
		log.Fatal(err)
	}
	set, err := layout.Open(dir, dataset.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	defer set.Close()
	fmt.Println(len(set.Entries), "pairs of", set.Layout, "with", set.Region, "truth")
	// Output: 2 pairs of KITTI 2015 with occ truth
}
