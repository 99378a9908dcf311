//go:build unix

package cli

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/liftcrf/liftcrf/crf"
	"github.com/liftcrf/liftcrf/schedules"
)

// slowToStop stands for a step whose checkpoint takes a while: once its context ends, it waits for its input to close.
type slowToStop struct{}

func (slowToStop) Solve(ctx context.Context, _ *crf.Model, _ crf.Labelling) (crf.Result, error) {
	fmt.Println("solving")
	<-ctx.Done()
	fmt.Println("stopping")
	_, _ = io.Copy(io.Discard, os.Stdin)
	return crf.Result{}, ctx.Err()
}

func TestOnlyCtrlCCutsOffAStop(t *testing.T) {
	const asChild = "LIFTCRF_TEST_SLOW_TO_STOP"
	if os.Getenv(asChild) != "" {
		program := Program{Levels: map[string]schedules.Level{"slow": func(crf.Solver) crf.Solver { return slowToStop{} }}}
		os.Exit(program.Run(context.Background(), []string{"eval", "--model", "../stereo/testdata/model-v1.safetensors", "--level", "slow"}))
	}
	start := func(sent syscall.Signal) (*exec.Cmd, io.Closer) {
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.run", "^"+t.Name()+"$")
		child.Env = append(os.Environ(), asProgram+"=", asChild+"=yes")
		input, _ := child.StdinPipe()
		output, _ := child.StdoutPipe()
		if err := child.Start(); err != nil {
			t.Fatal(err)
		}
		for lines := bufio.NewScanner(output); lines.Scan() && !strings.Contains(lines.Text(), "stopping"); {
			_ = child.Process.Signal(sent)
		}
		for range 10 {
			time.Sleep(20 * time.Millisecond)
			_ = child.Process.Signal(sent) // it may have ended
		}
		return child, input
	}
	for _, sent := range []syscall.Signal{syscall.SIGTERM, syscall.SIGHUP} {
		if signal.Ignored(sent) { // as under nohup, and then in the child too
			continue
		}
		child, input := start(sent)
		time.Sleep(100 * time.Millisecond) // for the last signal to arrive
		_, _ = input.Close(), child.Wait()
		if child.ProcessState.ExitCode() != 1 {
			t.Errorf("after many times %v, got %v; want an orderly end", sent, child.ProcessState)
		}
	}
	child, _ := start(syscall.SIGINT)
	ended := make(chan error, 1)
	go func() { ended <- child.Wait() }()
	waitFor(t, "Ctrl-C to end the process", func() bool { return child.Process.Signal(syscall.SIGINT) != nil })
	if err := <-ended; child.ProcessState.Exited() {
		t.Errorf("after many Ctrl-Cs, got %v", err)
	}
}
