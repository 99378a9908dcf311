package memory

import (
	"errors"
	"strings"
	"testing"

	"github.com/liftcrf/liftcrf/internal/memtest"
)

func inContainer(t *testing.T, limit Bytes) {
	before := container
	container = func() Bytes { return limit }
	t.Cleanup(func() { container = before })
}

func TestText(t *testing.T) {
	for text, want := range map[string]Bytes{"4GB": 4e9, "4 gb": 4e9, "512MiB": 512 << 20, "1234567": 1234567, "-1GB": 0, "much": 0, "9EB": 0} {
		var got Bytes
		if err := got.UnmarshalText([]byte(text)); got != want || (err != nil) != (want == 0) {
			t.Errorf("%q gives %d (%v)", text, got, err)
		}
	}
}

func FuzzText(f *testing.F) {
	f.Add("4.0 GB")
	f.Add("1234567")
	f.Fuzz(func(t *testing.T, text string) {
		var b, again Bytes
		memtest.Within(t, 1<<20+100*len(text), func() { _ = b.UnmarshalText([]byte(text)) })
		written, _ := b.MarshalText()
		if err := again.UnmarshalText(written); b < 1<<53 && (err != nil || again != b) {
			t.Errorf("%d is written as %q, and read as %d (%v)", b, written, again, err)
		}
	})
}

func TestAContainersLimitHoldsToo(t *testing.T) {
	inContainer(t, 0)
	if Limit(0) != 0 || Limit(5e9) != 5e9 || Check("all", 1e15, Limit(0)) != nil {
		t.Error("there is a limit where none was given")
	}
	inContainer(t, 2e9)
	for given, advice := range map[Bytes]string{0: "container", 8e9: "container", 1e9: "raise `memory`"} {
		if err := Check("these", 3e9, Limit(given)); !errors.Is(err, ErrLimit) || !strings.Contains(err.Error(), advice) {
			t.Errorf("with %v, got %v", given, err)
		}
		if err := Check("these", 1e9, Limit(given)); err != nil {
			t.Error(err)
		}
	}
}

func TestEnforceNeverRaisesTheLimit(t *testing.T) {
	inContainer(t, 2e9)
	before := Enforced()
	restore := Bytes(1e9).Enforce()
	restoreInner := Bytes(0).Enforce()
	if got := Enforced(); got == 0 || got > 1e9 {
		t.Errorf("the collector's limit is %v", got)
	}
	restoreInner()
	if restore(); Enforced() != before {
		t.Errorf("the limit was %v, and is now %v", before, Enforced())
	}
}
