package cli

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"
	"time"
)

// asProgram, in the environment, makes the test binary behave as liftcrf, for tests that need real processes.
const asProgram = "LIFTCRF_TEST_AS_PROGRAM"

func TestMain(m *testing.M) {
	if os.Getenv(asProgram) != "" {
		os.Exit(Program{}.Run(context.Background(), os.Args[1:]))
	}
	if err := os.Setenv(asProgram, "yes"); err != nil {
		panic(err)
	}
	m.Run()
}

// waitFor polls until a condition holds. The limit is only for a test that has gone wrong.
func waitFor(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for began := time.Now(); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Since(began) > 4*time.Minute {
			t.Fatal("gave up waiting for", what)
		}
	}
}

// An epochWatcher signals each finished epoch that a process reports.
type epochWatcher chan struct{}

func (w epochWatcher) Write(text []byte) (int, error) {
	if strings.Contains(string(text), " epoch ") {
		select {
		case w <- struct{}{}:
		default:
		}
	}
	return len(text), nil
}

var kills = flag.Int("kills", 6, "how often to kill a run")

// An epoch's line comes just before its checkpoint, so kills that follow it closely land in the writing too.
func TestKilledAtRandomMomentsResumesToTheSameWeights(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	w, random := newWorkshop(t), rand.New(rand.NewPCG(1, 1))
	schedule := fmt.Sprintf("top1+connected:%d,ground:%d", *kills/2+1, *kills*4)
	flags := []string{"--resume", "--pretrain-epochs", fmt.Sprint(*kills / 2), "--schedule", schedule, "--set", "validate_every=7"}
	w.train(t, "unbroken", flags...)
	for range *kills {
		epochs, ended := make(epochWatcher, 1), make(chan error)
		process := exec.CommandContext(t.Context(), os.Args[0], w.args("train", "killed", flags...)...)
		process.Stderr = epochs
		if err := process.Start(); err != nil {
			t.Fatal(err)
		}
		go func() { ended <- process.Wait() }()
		select {
		case err := <-ended:
			t.Fatal("the run ended before it could be killed:", err)
		case <-epochs:
		}
		time.Sleep(time.Duration(random.ExpFloat64() * float64(15*time.Millisecond)))
		if err := process.Process.Kill(); err != nil && !errors.Is(err, os.ErrProcessDone) {
			t.Fatal(err)
		}
		<-ended
	}
	w.train(t, "killed", flags...)
	w.wantSameModel(t, "unbroken", "killed")
}

// A limit on the size of files stands for a full disk.
func TestFullDiskKeepsTheLastCheckpoint(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	if runtime.GOOS == "windows" {
		t.Skip("there is no ulimit")
	}
	w := newWorkshop(t)
	w.train(t, "unbroken")
	ctx, cancel := context.WithCancel(t.Context())
	Program{Stderr: &interrupter{word: "top1+connected", cancel: cancel}}.Run(ctx, w.args("train", "full"))
	blocks := len(w.read(t, "full", checkpointFile))/512 - 1
	limited := append([]string{"-c", fmt.Sprintf(`ulimit -f %d; exec "$@"`, blocks), "/bin/sh", os.Args[0]}, w.args("train", "full", "--resume")...)
	if said, err := exec.CommandContext(t.Context(), "/bin/sh", limited...).CombinedOutput(); err == nil || !strings.Contains(string(said), "file too large") {
		t.Fatalf("got %v and %q", err, said)
	}
	w.train(t, "full", "--resume")
	w.wantSameModel(t, "unbroken", "full")
}
