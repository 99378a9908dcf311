package corpus

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/dataset/layout"
	"github.com/liftcrf/liftcrf/dataset/procedural"
)

// scenesAlone is the size of the set "synthetic" when there are no real pairs. It decides the length of an epoch.
const scenesAlone = 40

// IsProcedural reports whether a path stands for the scenes of [procedural.New].
// The name "synthetic" does, unless the working directory holds a data set of that name.
func IsProcedural(path string) bool {
	if path != procedural.Name {
		return false
	}
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return true
	}
	set, err := layout.Open(path, dataset.Options{})
	if err == nil {
		_ = set.Close() // nothing was written
	}
	return errors.Is(err, dataset.ErrNoPairs)
}

func (s Settings) scenes(count int) *dataset.Set {
	if s.Stored {
		return procedural.Easy(1, count, s.Options())
	}
	return procedural.New(1, count, s.Options())
}

// mixInScenes adds as many scenes to the training pairs as make up their share. Validation keeps to the real pairs.
func (c *Corpus) mixInScenes() {
	share := cmp.Or(c.settings.SyntheticShare, 1.0/3)
	scenes := c.settings.scenes(max(int(math.Round(float64(len(c.Training.Entries))*share/(1-share))), 1))
	c.Sets = append(c.Sets, scenes)
	c.Training.Entries = append(c.Training.Entries, scenes.Entries...)
	if got := float64(len(scenes.Entries)) / float64(len(c.Training.Entries)); c.settings.SyntheticShare > 0 && math.Abs(got-share) > share/10 {
		c.Training.Warnings = append(c.Training.Warnings, fmt.Sprintf("the synthetic share is %.2g, the nearest to %g that so few pairs allow", got, share))
	}
}
