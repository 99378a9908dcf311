package cli

import (
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestAMissingDeviceIsRefusedBeforeAnythingIsWritten(t *testing.T) {
	w := newWorkshop(t)
	for _, args := range [][]string{w.args("train", "run"), {"eval", "--model", "synthetic", "--data", w.data}} {
		for device, cause := range map[string]string{"cuda:99": "--device cuda:99", "gpu": "use cpu, cuda or opencl"} {
			if status, _, stderr := call(t, append(args, "--device", device)...); status == 0 || !strings.Contains(stderr, cause) {
				t.Errorf("%s on %s gives the status %d and %q", args[0], device, status, stderr)
			}
		}
	}
	if files, _ := os.ReadDir(w.path("run")); len(files) > 0 {
		t.Errorf("the run's folder has %v", files)
	}
}

func TestAFinishedComparisonNeedsNoDevice(t *testing.T) {
	device := os.Getenv("LIFTCRF_TEST_DEVICE")
	if device == "" {
		t.Skip("LIFTCRF_TEST_DEVICE is not set")
	}
	w := newWorkshop(t)
	var folders [][]string
	for _, on := range []string{device, "cpu"} {
		if status, _, stderr := call(t, w.args("compare", "both", "--seeds", "1", "--schedule", "top1:1", "--device", on)...); status != 0 {
			t.Fatalf("on %s: %s", on, stderr)
		}
		names, _ := filepath.Glob(w.path("both", "seed-1", "*"))
		folders = append(folders, names)
	}
	if len(folders[0]) == 0 || !slices.Equal(folders[0], folders[1]) {
		t.Errorf("the runs were %v, and are %v", folders[0], folders[1])
	}
}

func TestACascadeOnADeviceResumesAndMoves(t *testing.T) {
	device := os.Getenv("LIFTCRF_TEST_DEVICE")
	if device == "" {
		t.Skip("LIFTCRF_TEST_DEVICE is not set")
	}
	w := newWorkshop(t)
	w.write(t, "tiny.toml", `preset = 'cascade'
design = 'cascade {"width":4}'
crop = '64x32'
crops_per_pair = 2
pretrain_epochs = 1
schedule = 'blocks2:2,ground:6'
validate_every = 0`)
	flags := []string{"--resume", "--device", device}
	unbroken := w.train(t, "unbroken", flags...)
	for _, run := range []string{"killed", "moved"} {
		epochs := make(epochWatcher, 1)
		process := exec.CommandContext(t.Context(), os.Args[0], w.args("train", run, flags...)...)
		process.Stderr = epochs
		if err := process.Start(); err != nil {
			t.Fatal(err)
		}
		ended := make(chan error)
		go func() { ended <- process.Wait() }()
		for range 3 {
			select {
			case err := <-ended:
				t.Fatal("the run ended before it could be killed:", err)
			case <-epochs:
			}
		}
		if err := process.Process.Kill(); err != nil {
			t.Fatal(err)
		}
		<-ended
	}
	w.train(t, "killed", "--resume") // on the device that it stores
	w.wantSameModel(t, "unbroken", "killed")
	if status, _, stderr := call(t, w.args("train", "moved", "--resume", "--device", "cpu")...); status != 0 || !strings.Contains(stderr, "differ by rounding") {
		t.Errorf("going on on the CPU gives the status %d and %q", status, stderr)
	}

	eval := []string{"eval", "--model", unbroken.Model, "--data", w.data, "--set", "arithmetic=float32"}
	got, want := callJSON[evalResult](t, append(slices.Clip(eval), "--device", device)...).Bad3, callJSON[evalResult](t, eval...).Bad3
	if !(math.Abs(float64(got-want)) <= 0.05) {
		t.Errorf("bad3 is %v on the device, and %v on the CPU", got, want)
	}
}
