package cli

import (
	"slices"
	"strings"
	"testing"

	"github.com/liftcrf/liftcrf/dataset/kitti"
	"github.com/liftcrf/liftcrf/dataset/synthetic"
	"github.com/liftcrf/liftcrf/stereo/kind"
)

func TestAModelInheritsItsTermsAndCountsEachPairOnce(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := kitti.Write("ours", synthetic.New(1, 2)); err != nil {
		t.Fatal(err)
	}
	const short = "train --data ours --val none --crop 64x32 --crops-per-pair 2 --pretrain-epochs 0 --schedule ground:1 "
	call(t, strings.Fields(short+"--data ours --set design.width=2 --set terms=secret --set augmentation.scenes=0.25 --out first")...)
	call(t, strings.Fields(short+"--init first --set augmentation.scenes=0 --out second")...)

	got := callJSON[modelReport](t, "inspect", "second/model.safetensors")
	want := []kind.Run{{Crops: 8, Rendered: 0.25, Pairs: 2, Terms: "secret"}, {Crops: 4, Pairs: 2}}
	if !slices.Equal(got.History, want) {
		t.Errorf("got %+v, want %+v", got.History, want)
	}
	for _, fact := range []string{"8 crops: 75% from 2 pairs", "secret", "those of its data"} {
		if !strings.Contains(got.String(), fact) {
			t.Errorf("%q is missing from\n%s", fact, got)
		}
	}
}
