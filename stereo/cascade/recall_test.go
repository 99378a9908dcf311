package cascade

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/dataset/layout"
	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/nn"
)

// BenchmarkRecall gives the percentage of pixels whose true label is among their cell's active ones at the last scale.
// RUN names the folder of a run, and PAIRS a data set.
func BenchmarkRecall(b *testing.B) {
	if os.Getenv("RUN") == "" {
		b.Skip("RUN is not set")
	}
	file := must(os.Open(filepath.Join(os.Getenv("RUN"), "model.safetensors")))
	defer file.Close()
	network, set := must(nn.Decode(file)).Network, must(layout.Open(os.Getenv("PAIRS"), dataset.Options{}))
	var known, kept float64
	for _, entry := range set.Entries {
		pair := must(entry.Read())
		in := input(pair.Crop(pair.Left.Bounds(), 1), searchOf(0, pair.Left.Width), "ground", 1)
		active := must(network.Heads(b.Context(), in, labelsHead))[labelsHead]
		count, width := active.Shape[1], active.Shape[2]
		for i, d := range pair.Truth.Pix {
			if !disparity.Known(d) {
				continue
			}
			known++
			for k := range count {
				if miss := 2*active.Data[(i/pair.Truth.Width/2*count+k)*width+i%pair.Truth.Width/2] - d; miss > -1 && miss <= 1 {
					kept++
				}
			}
		}
	}
	b.ReportMetric(100*kept/known, "%kept")
}
