package nn

import (
	"context"
	"hash/crc32"
	"unsafe"

	"github.com/liftcrf/liftcrf/nn/internal/cpu"
	"github.com/liftcrf/liftcrf/nn/internal/integer"
	"github.com/liftcrf/liftcrf/nn/internal/op"
)

// Calibrate returns what [Network.InIntegers] needs: the range of each channel that each convolution reads on the way to some heads,
// and last a checksum of the weights. A range holds the mean of those that each kind of input gives, so it leaves out rare values.
func (n *Network) Calibrate(ctx context.Context, kinds [][]Input, heads ...string) ([]float32, error) {
	if err := n.fetch(); err != nil {
		return nil, err
	}
	ranges := integer.Ranges{}
	measuring := n.rewritten(func(p *op.Program, _ map[string][]float32) *op.Program { return integer.Measuring(p, ranges) })
	calibration := make([]float32, n.calibrationSize())
	for k, inputs := range kinds {
		means := make([]float32, len(calibration))
		for _, in := range inputs {
			clear(ranges)
			if _, err := measuring.Heads(ctx, in, heads...); err != nil {
				return nil, err
			}
			for name, mean := range n.rangesIn(means) {
				for c, r := range ranges[name] {
					mean[c].Low += r.Low / float32(len(inputs))
					mean[c].High += r.High / float32(len(inputs))
				}
			}
		}
		if k == 0 {
			copy(calibration, means)
		}
		for i := 1; i < len(means); i += 2 { // a low end, and a high one
			calibration[i-1], calibration[i] = min(calibration[i-1], means[i-1]), max(calibration[i], means[i])
		}
	}
	calibration[len(calibration)-1] = n.checksum()
	return calibration, nil
}

// InIntegers returns a network whose convolutions multiply bytes and whose sweeps pass messages of 16 bits, or nil unless the calibration is that of n's weights.
// It only predicts, on the CPU and until those weights change. Its results are the same on every instruction set if its ops are those of a cascade.
func (n *Network) InIntegers(calibration []float32) *Network {
	if len(calibration) != n.calibrationSize() || n.fetch() != nil || calibration[len(calibration)-1] != n.checksum() {
		return nil
	}
	other := n.rewritten(func(p *op.Program, parameters map[string][]float32) *op.Program {
		return integer.Rewrite(p, parameters, n.rangesIn(calibration))
	})
	other.inIntegers = true
	return other
}

// A rewriting back end changes each program before the CPU runs it.
type rewriting struct {
	*cpu.Machine
	rewrite func(p *op.Program, parameters map[string][]float32) *op.Program
}

func (r rewriting) Load(p *op.Program, parameters map[string][]float32) op.Executable {
	return r.Machine.Load(r.rewrite(p, parameters), parameters)
}

// rewritten returns a network that shares n's weights.
func (n *Network) rewritten(rewrite func(*op.Program, map[string][]float32) *op.Program) *Network {
	other := &Network{design: n.design, parameters: n.parameters, index: n.index, weights: n.weights, passes: map[passKey]*pass{}, budget: n.budget}
	other.predictor = rewriting{&other.machine, rewrite}
	return other
}

// isImageFilter reports whether the parameter has the shape of a 2D convolution's.
func (p Parameter) isImageFilter() bool { return len(p.Shape) == 4 }

func (n *Network) calibrationSize() int {
	size := 1
	for _, p := range n.parameters {
		if p.isImageFilter() {
			size += 2 * p.Shape[1]
		}
	}
	return size
}

// rangesIn returns those in the calibration's own memory.
func (n *Network) rangesIn(calibration []float32) integer.Ranges {
	ranges := integer.Ranges{}
	for _, p := range n.parameters {
		if p.isImageFilter() {
			ranges[p.Name] = unsafe.Slice((*integer.Range)(unsafe.Pointer(&calibration[0])), p.Shape[1])
			calibration = calibration[2*p.Shape[1]:]
		}
	}
	return ranges
}

// checksum has as many bits as a float32 holds.
func (n *Network) checksum() float32 {
	return float32(crc32.ChecksumIEEE(unsafe.Slice((*byte)(unsafe.Pointer(&n.weights[0])), 4*len(n.weights))) >> 8)
}
