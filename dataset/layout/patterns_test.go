package layout

import (
	"io/fs"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/dataset/internal/tree"
	"github.com/liftcrf/liftcrf/internal/memtest"
)

func TestEveryPatternCompiles(t *testing.T) {
	for _, row := range builtIn {
		for _, part := range row.Parts {
			row.Truth = append(row.Truth, part.Truth...)
			for _, m := range part.Masks {
				row.Truth = append(row.Truth, m.Files...)
			}
		}
		if err := row.Check(); err != nil {
			t.Errorf("%s: %v", row.Name, err)
		}
	}
}

// FuzzOpen reads a tree of any names, in which each file holds the same text.
func FuzzOpen(f *testing.F) {
	f.Add("k/image_2/a.png k/image_3/a.png k/disp_noc_0/a.png left/1_left.png right/1_right.exr", "")
	f.Add("a/x-imL.png a/x-imR.bmp a/x-groundtruth.png a/info.txt left2.png right2.png", "\ufeff4 60")
	f.Add("frames_cleanpass/a/b/left/1.png frames_cleanpass/a/b/right/1.png disparity/a/b/left/2.pfm view1.png view5.png", "")
	f.Fuzz(func(t *testing.T, paths, content string) {
		files := fstest.MapFS{}
		for path := range strings.FieldsSeq(paths[:min(len(paths), 1000)]) {
			if fs.ValidPath(path) {
				files[path] = &fstest.MapFile{Data: []byte(content)}
			}
		}
		memtest.Within(t, 32<<20+1000*len(content), func() {
			set, err := openTree(tree.FS(files, "top"), dataset.Options{Parts: true})
			if err == nil && (len(set.Entries) == 0 || set.Layout == "") {
				t.Errorf("got %+v and no error", set)
			}
		})
	})
}
