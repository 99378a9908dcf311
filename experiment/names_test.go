package experiment

import (
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"

	"github.com/liftcrf/liftcrf/internal/fields"
	"github.com/liftcrf/liftcrf/run"
)

func storedSettings(t *testing.T, name string) run.Settings {
	t.Helper()
	s, err := run.NewSettings(run.FromFile(filepath.Join("testdata", name+".toml")))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// The files are configs of runs that a release's compare wrote, in the folders named here. In "all", no setting is zero.
func TestFolderNamesAreThoseOfARelease(t *testing.T) {
	for name, want := range map[string]string{
		"all":     "seed-7/unpruned-1steps-46b45b35",
		"design":  "seed-1/unpruned-1steps-6be4c00c",
		"plain":   "seed-1/unpruned-1steps-6b7bf75b",
		"pyramid": "seed-1/unpruned-1steps-01f15fb7",
	} {
		s := storedSettings(t, name)
		if got := (&experiment{}).stage2Name(&variant{}, s, filepath.Dir(s.Init)); got != want {
			t.Errorf("%s is named %s, want %s", name, got, want)
		}
	}
}

func TestTheEncodingIgnoresTheOrderOfFieldsAndNoticesNewOnes(t *testing.T) {
	known := hashed(storedSettings(t, "all"))
	settings := slices.Concat(known, []fields.Field{{Key: "b", Value: "1"}, {Table: "margin", Key: "a", Value: "1"}})
	want := encode(settings)
	if want == encode(known) {
		t.Error("new settings leave the encoding as it was")
	}
	random := rand.New(rand.NewPCG(1, 1))
	for range 20 {
		random.Shuffle(len(settings), func(i, j int) { settings[i], settings[j] = settings[j], settings[i] })
		if got := encode(settings); got != want {
			t.Fatalf("got\n%swant\n%s", got, want)
		}
	}
}

func TestARecordOfVersion1Opens(t *testing.T) {
	j := &job{name: "seed-1/stage1-0123abcd", folder: "testdata/record-v1"}
	if err := j.readRecord(); err != nil || j.record.Jobs != 2 || len(j.record.Sums) != 1 {
		t.Errorf("got %+v, %v", j.record, err)
	}
}
