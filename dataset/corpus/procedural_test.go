package corpus_test

import (
	"os"
	"testing"

	"github.com/liftcrf/liftcrf/dataset/corpus"
	"github.com/liftcrf/liftcrf/dataset/kitti"
	"github.com/liftcrf/liftcrf/dataset/synthetic"
)

// counts returns the numbers of recorded and of drawn training pairs, and of drawn validation pairs.
func counts(t *testing.T, s corpus.Settings) (n [3]int) {
	t.Helper()
	c, err := corpus.Open(s)
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	for _, e := range c.Training.Entries {
		if e.Draw == nil {
			n[0]++
		} else {
			n[1]++
		}
	}
	for _, e := range c.Validation.Entries {
		if e.Draw != nil {
			n[2]++
		}
	}
	return n
}

func TestSyntheticScenesMixAtTheirShare(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := kitti.Write("ours", synthetic.New(1, 10)); err != nil {
		t.Fatal(err)
	}
	both := []string{"synthetic", "ours"}
	for want, s := range map[[3]int]corpus.Settings{
		{0, 32, 8}: {Data: both[:1]},
		{8, 4, 0}:  {Data: both},
		{8, 24, 0}: {Data: both, SyntheticShare: 0.75},
	} {
		if got := counts(t, s); got != want {
			t.Errorf("%v at the share %v: got %v, want %v", s.Data, s.SyntheticShare, got, want)
		}
	}
	for _, s := range []corpus.Settings{{Data: both[1:], SyntheticShare: 0.5}, {Data: both, SyntheticShare: 1}} {
		if _, err := corpus.Open(s); err == nil {
			t.Errorf("%v at the share %v was accepted", s.Data, s.SyntheticShare)
		}
	}
}

func TestADataSetCalledSyntheticKeepsItsName(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.Mkdir("synthetic", 0o777); err != nil || !corpus.IsProcedural("synthetic") {
		t.Errorf("a folder without pairs hides the scenes (%v)", err)
	}
	if err := kitti.Write("synthetic", synthetic.New(1, 5)); err != nil {
		t.Fatal(err)
	}
	if got := counts(t, corpus.Settings{Data: []string{"synthetic"}}); got != [3]int{4, 0, 0} {
		t.Errorf("got %v", got)
	}
}
