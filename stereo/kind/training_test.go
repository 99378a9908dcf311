package kind

import (
	"strings"
	"testing"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/dataset/synthetic"
)

func TestScenesReplaceTheirShareOfTheCrops(t *testing.T) {
	pairs := synthetic.New(1, 1).Entries
	for _, c := range []struct {
		pairs       []*dataset.Entry
		least, most int
	}{{pairs, 15, 35}, {append(pairs[:1:1], scene), 0, 0}} {
		training := &Training{Crop: Size{8, 8}, Augmentation: dataset.Augmentation{Scenes: 0.25}, Pairs: c.pairs, Cache: dataset.NewCache(1 << 30)}
		replaced := 0
		for seed := range uint64(100) {
			_, name, err := training.Draw(0, seed, 8, dataset.Augmentation.Window)
			if err != nil {
				t.Fatal(err)
			}
			if strings.HasPrefix(name, scene.Name) {
				replaced++
			}
		}
		if replaced < c.least || replaced > c.most {
			t.Errorf("of 100 crops from %d pairs, %d are scenes", len(c.pairs), replaced)
		}
	}
}
