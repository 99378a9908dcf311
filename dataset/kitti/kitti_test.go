package kitti

import (
	"fmt"
	"strings"
	"testing"

	"github.com/liftcrf/liftcrf/dataset"
)

func TestSubmissions(t *testing.T) {
	for _, c := range []struct {
		layout      string
		pairs       int
		path, fault string
	}{
		{"KITTI 2015", 200, "disp_0/000007_10.png", "<nil>"},
		{"KITTI 2012", 195, "000007_10.png", "<nil>"},
		{"KITTI 2015", 195, "disp_0/000007_10.png", "lacks 000195_10 and 4 more"},
		{"KITTI 2012", 196, "000007_10.png", "do not include 000195_10"},
		{"list", 200, "000007_10.png", "is not that of KITTI"},
	} {
		set := &dataset.Set{Layout: c.layout}
		for i := range c.pairs {
			set.Entries = append(set.Entries, &dataset.Entry{Name: fmt.Sprintf("%06d_10", i)})
		}
		path, err := SubmissionPath(set, "000007_10"), CheckSubmission(set)
		if path != c.path || !strings.Contains(fmt.Sprint(err), c.fault) {
			t.Errorf("%v: got %s, %v", c, path, err)
		}
	}
}
