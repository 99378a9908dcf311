package main

import (
	"bufio"
	"cmp"
	_ "embed" // for the peer's source
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"

	"golang.org/x/sys/cpu"

	"github.com/liftcrf/liftcrf/internal/fileio"
	"github.com/liftcrf/liftcrf/nn"
)

//go:embed peer.py
var source []byte

// A python is a running peer.py.
type python struct {
	process *exec.Cmd
	calls   io.WriteCloser
	answers *bufio.Reader
}

// fastMalloc keeps glibc from handing PyTorch's buffers back to the system after every step, and gives them huge pages.
var fastMalloc = []string{"MALLOC_MMAP_MAX_=0", "MALLOC_TRIM_THRESHOLD_=20000000000", "GLIBC_TUNABLES=glibc.malloc.hugetlb=1"}

// python starts the peer on the bench's network and samples. Each sample's file also holds its extras, if it has any.
func (b *bench) python(environment []string, extras ...map[string][]float32) *python {
	args := []string{filepath.Join(b.scratch, "peer.py")}
	check(os.WriteFile(args[0], source, 0o666))
	for i, s := range b.samples {
		in := s.Input
		file := nn.File{
			Network:  b.model.Network,
			Metadata: map[string]string{"input": fmt.Sprintf("[%d, %d, %d, %d]", in.Left.Width, in.Left.Height, in.Labels, in.Outside)},
			Extra:    map[string][]float32{"left": in.Left.Pix, "right": in.Right.Pix, "target": flatten(s.Target), "subgradient": nil},
		}
		if i < len(extras) {
			maps.Copy(file.Extra, extras[i])
		}
		args = append(args, filepath.Join(b.scratch, fmt.Sprint(i, ".safetensors")))
		check(fileio.Write(args[i+1], file.Encode))
	}
	process := exec.CommandContext(b.ctx, cmp.Or(os.Getenv("PYTHON"), "python3"), args...)
	process.Env, process.Stderr = append(os.Environ(), environment...), os.Stderr
	p := &python{process, must(process.StdinPipe()), bufio.NewReader(must(process.StdoutPipe()))}
	check(process.Start())
	return p
}

func flatten(entries []nn.Entry) (flat []float32) {
	for _, e := range entries {
		flat = append(flat, float32(e.Pixel), float32(e.Label), e.Value)
	}
	return flat
}

func (p *python) call(call string) (answer float64) {
	must(fmt.Fprintln(p.calls, call))
	if _, err := fmt.Fscanln(p.answers, &answer); err != nil {
		check(fmt.Errorf("the peer did not answer %q: %w", call, err))
	}
	return answer
}

func (p *python) close() {
	check(p.calls.Close())
	check(p.process.Wait())
}

// variants lists the ways to run PyTorch.
func variants() (all []string) {
	arithmetics := []string{"float32"}
	if cpu.X86.HasAVX512BF16 {
		arithmetics = append(arithmetics, "bfloat16")
	}
	for _, a := range arithmetics {
		if all = append(all, a+" eager"); *compile {
			all = append(all, a+" compiled")
		}
	}
	return all
}

// steps returns a contender for each variant of a stage's step.
func (p *python) steps(stage int) (all []contender) {
	for _, variant := range variants() {
		all = append(all, contender{"PyTorch " + variant, func() float64 { return p.call(fmt.Sprintf("step %d %s", stage, variant)) }})
	}
	return all
}
