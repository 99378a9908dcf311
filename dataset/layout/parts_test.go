package layout

import (
	"fmt"
	"strings"
	"testing"

	"github.com/liftcrf/liftcrf/dataset"
)

func TestParts(t *testing.T) {
	const image = "P2 3 1 255 1 2 3"
	for want, files := range map[string]map[string]string{
		"occ [1 2 3], occ background [1 NaN NaN], occ foreground [NaN 2 3], noc [1 2 NaN], noc background [1 NaN NaN], noc foreground [NaN 2 NaN]": {
			"image_2/000000_10.pgm": image, "image_3/000000_10.pgm": image, "obj_map/000000_10.pgm": "P2 3 1 255 0 1 7",
			"disp_occ_0/000000_10.pgm": "P2 3 1 65535 256 512 768", "disp_noc_0/000000_10.pgm": "P2 3 1 65535 256 512 0",
		},
		"noc [1 2 NaN]": {"image_0/000000_10.pgm": image, "image_1/000000_10.pgm": image, "disp_noc/000000_10.pgm": "P2 3 1 65535 256 512 0"},
		"occ [NaN 2 3], noc [NaN 2 NaN], disc [NaN NaN 3]": {
			"cones/imL.pgm": image, "cones/imR.pgm": image, "cones/groundtruth.pgm": "P2 3 1 255 4 8 12",
			"cones/all.pgm": "P2 3 1 255 0 255 255", "cones/nonocc.pgm": "P2 3 1 255 0 255 0", "cones/disc.pgm": "P2 3 1 255 0 128 255",
		},
	} {
		t.Chdir(t.TempDir())
		for path, content := range files {
			write(t, path, content)
		}
		set, err := Open(".", dataset.Options{Parts: true})
		must(t, err)
		pair, err := set.Entries[0].Read()
		must(t, err)
		var parts []string
		for _, part := range pair.Parts {
			parts = append(parts, fmt.Sprint(part.Name, " ", part.Truth.Pix))
		}
		if got := strings.Join(parts, ", "); got != want {
			t.Errorf("got %s\nwant %s", got, want)
		}
	}
}
