package dataset_test

import (
	"fmt"
	"log"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/dataset/synthetic"
)

func Example() {
	training, validation := synthetic.New(1, 10).Split()
	fmt.Println(len(training.Entries), "pairs to train on and", len(validation.Entries), "to validate on")

	cache := dataset.NewCache(100 << 20)
	pair, err := cache.Read(training.Entries[0])
	if err != nil {
		log.Fatal(err)
	}
	const labels, seed = 32, 7
	crop := dataset.Augmentation{}.Crop(pair, 64, 16, labels, seed)
	fmt.Println(crop.Width, "columns on the left and", len(crop.Right)/dataset.Channels/crop.Height, "on the right")
	// Output:
	// 8 pairs to train on and 2 to validate on
	// 64 columns on the left and 95 on the right
}
