package corpus

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/dataset/layout"
	"github.com/liftcrf/liftcrf/internal/usage"
)

// checkScales refuses a scale that applies to no file. Whoever gives one believes that the truth is stored otherwise than it is read.
func (c *Corpus) checkScales() error {
	s, all := c.settings, c.All()
	truthOnlyIn := func(extensions ...string) bool {
		withTruth := all.Filter(func(e *dataset.Entry) bool { return e.Frame() != "" }).Entries
		other := func(e *dataset.Entry) bool {
			return !slices.Contains(extensions, strings.ToLower(filepath.Ext(e.Frame())))
		}
		return withTruth != nil && !slices.ContainsFunc(withTruth, other)
	}
	switch {
	case s.Stored:
	case s.DepthScale != 0 && !s.TruthDepth && s.Hints.Path == "" && !layout.HasDepths(all):
		return usage.Errorf("the truth is read as disparities: leave out `depth_scale`, or give `truth_depth` if it holds depths")
	case s.TruthScale != 0 && truthOnlyIn(".pfm", ".npy"):
		return usage.Errorf("`truth_scale` is for truth in image files: for PFM and NumPy files, give `truth_float_scale`")
	case s.TruthFloatScale != 0 && truthOnlyIn(".png", ".pgm", ".bmp"):
		return usage.Errorf("`truth_float_scale` is for PFM and NumPy files: for truth in image files, give `truth_scale`")
	}
	return nil
}
