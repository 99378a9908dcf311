//go:build !nogpu && linux && (amd64 || arm64)

package nn

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/liftcrf/liftcrf/nn/internal/gpu"
	"github.com/liftcrf/liftcrf/nn/internal/gpu/driver"
)

func TestNVRTCCompilesTheKernels(t *testing.T) {
	if os.Getenv("LIFTCRF_TEST_NVRTC") == "" {
		t.Skip("LIFTCRF_TEST_NVRTC is not set")
	}
	for _, architecture := range []int{75, 90} {
		cubin := must(driver.Cubin(gpu.Source(512), architecture))
		for _, kernel := range []string{"rows", "convolve", "send", "send_back"} {
			if !bytes.Contains(cubin, []byte(".text."+kernel+"\x00")) {
				t.Errorf("sm_%d has no kernel %s", architecture, kernel)
			}
		}
	}
}

const barrier = "  BARRIER;"

// Oclgrind only prints what it finds, and must be the first driver that a process loads. So this test runs itself.
func TestOclgrindFindsAFaultOnlyWithoutABarrier(t *testing.T) {
	if removed, err := strconv.Atoi(os.Getenv("LIFTCRF_TEST_BARRIER")); err == nil {
		useEveryInstruction(t, removed)
		return
	}
	library := os.Getenv("LIFTCRF_TEST_OCLGRIND")
	if library == "" {
		t.Skip("LIFTCRF_TEST_OCLGRIND does not name liboclgrind-rt-icd.so")
	}
	for removed := range 1 + strings.Count(gpu.Source(1), barrier) {
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.run", t.Name())
		child.Env = append(os.Environ(), fmt.Sprint("LIFTCRF_TEST_BARRIER=", removed), "LIFTCRF_TEST_DEVICE=opencl", "OCL_ICD_VENDORS="+library,
			"OCLGRIND_DATA_RACES=1", "OCLGRIND_CHECK_API=1", "OCLGRIND_MAX_ERRORS=3")
		output, err := child.CombinedOutput()
		if removed == 0 && (err != nil || !bytes.HasPrefix(output, []byte("PASS"))) || removed > 0 && !bytes.Contains(output, []byte("data race")) {
			t.Errorf("without barrier %d, of which 0 is none: %v\n%s", removed, err, output)
		}
	}
}

func useEveryInstruction(t *testing.T, removed int) {
	if removed > 0 {
		_ = checkAgainstCPU(must(driver.Open("opencl", 0, func(threads int) string {
			parts := strings.Split(gpu.Source(threads), barrier)
			return strings.Join(parts[:removed], barrier) + strings.Join(parts[removed:], barrier)
		})))
		return
	}
	n := must(NewNetwork(designFunc(func(g *Graph) {
		x := g.Conv("volume", free(g, "x", 2, 3, 2, 1), Conv{Channels: 3, Kernel: 2, Activation: ReLU})
		x = g.Reshape(x, 2, 3, 6)
		labels := g.Count(x, -1, 3)
		scores := g.CorrelateAt(g.Transpose(x), g.Transpose(g.Clamp(x, 0, 1)), labels)
		scores = g.Lookup(scores, labels, g.Affine(labels, 1, 0.5), [3][3]float32{{1, 2, 3}, {4, 5, 6}, {7, 8, 9}})
		costs := g.Exp(g.Stack(g.Sum(x, 1), g.Window(x, 1, 1, 3)))
		g.Head("out", g.Sweep(CRF{Unaries: g.Add(scores, free(g, "unaries", 2, 3, 6)), Across: costs, Down: costs, Labels: labels}))
	}), 1))
	checkOnDevice(t, n)
	other := twin(t, must(NewNetwork(designFunc(func(g *Graph) {
		g.Head(Loss, g.Conv("conv", g.Image(Left, 2), Conv{Channels: 2, Kernel: 1}))
	}), 1)))
	train(t, other, other.Muon(), 0, 1)
	train(t, other, NewSGD(0.5), 1, 2)
	must(0, other.fetch())
}
