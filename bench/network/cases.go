package main

import (
	"fmt"
	"os"
	"strings"

	"github.com/liftcrf/liftcrf/bench/internal/peer"
	"github.com/liftcrf/liftcrf/crf"
	"github.com/liftcrf/liftcrf/nn"
	"github.com/liftcrf/liftcrf/schedules"
	"github.com/liftcrf/liftcrf/trainer"
)

func (b *bench) stage1(a nn.Arithmetic) contender {
	return b.training("liftcrf "+string(a), a, schedules.CrossEntropy, "trws", 0)
}

func (b *bench) step() {
	p := b.python(fastMalloc)
	defer p.close()
	race([]contender{b.stage1(nn.Float32)}, p.steps(1))
}

func (b *bench) memory() {
	report := func(c contender, process int) {
		c.run()
		c.run()
		_, peak, _ := strings.Cut(string(must(os.ReadFile(fmt.Sprintf("/proc/%d/status", process)))), "VmHWM:")
		var kibibytes float64
		must(fmt.Sscan(peak, &kibibytes))
		fmt.Printf("%-32s %6.0f MB\n", c.name, kibibytes*1024/1e6)
	}
	report(b.stage1(nn.Float32), os.Getpid())
	for i := range variants() {
		p := b.python(nil) // fastMalloc would raise its peak
		report(p.steps(1)[i], p.process.Process.Pid)
		p.close()
	}
}

func (b *bench) agreement() {
	all, results := []nn.Arithmetic{nn.Plain, nn.Float32}, make([]map[string][]float32, len(b.samples))
	for i, s := range b.samples {
		results[i] = map[string][]float32{}
		for _, a := range all {
			n := b.network(a)
			results[i]["unaries."+string(a)] = must(n.Unaries(b.ctx, s.Input, nil))
			must(n.CrossEntropy(s.Input, s.Target))
			results[i]["gradient."+string(a)] = n.Gradient()
		}
	}
	p := b.python(nil, results...)
	defer p.close()
	fmt.Println("‖x - y‖ / ‖y‖ for each sample, where y is PyTorch's in float32")
	for _, a := range all {
		fmt.Printf("%-10s", a)
		for _, result := range []string{"unaries", "gradient"} {
			fmt.Print("  ", result)
			for i := range b.samples {
				fmt.Printf(" %.1e", p.call(fmt.Sprintf("error %d %s %s", i, result, a)))
			}
		}
		fmt.Println()
	}
}

// structured charges the peer for PyTorch's passes and for the C++ solver by its own clock.
// Loss augmentation, building the CRF and handing it over are free for the peer, and not for us.
func (b *bench) structured() {
	driver := must(peer.Build(b.ctx, b.scratch))
	var extras []map[string][]float32
	var models []*crf.Model
	for _, s := range b.samples {
		m := b.augmented(s)
		solution, _, err := driver.Solve(b.ctx, m)
		check(err)
		var subgradient []nn.Entry
		for i, truth := range s.Truth {
			if truth != trainer.Unknown && truth != solution[i] {
				subgradient = append(subgradient, nn.Entry{Pixel: int32(i), Label: truth, Value: 1}, nn.Entry{Pixel: int32(i), Label: solution[i], Value: -1})
			}
		}
		extras, models = append(extras, map[string][]float32{"subgradient": flatten(subgradient)}), append(models, m)
	}
	p := b.python(fastMalloc, extras...)
	defer p.close()
	var solving float64 // in this round
	theirs := []contender{{"C++ expansion alone", func() float64 {
		solving = 0
		for _, m := range models {
			_, trace, err := driver.Solve(b.ctx, m)
			check(err)
			solving += trace.Last().Seconds / float64(len(models))
		}
		return solving
	}}}
	for _, passes := range p.steps(2) {
		theirs = append(theirs, contender{passes.name + ", C++", func() float64 { return solving + passes.run() }})
	}
	race([]contender{
		b.training("expansion", nn.Float32, "unpruned", "expansion", 0),
		b.training("ground, expansion", nn.Float32, "ground", "expansion", 0),
		b.training("5 of TRW-S", nn.Float32, "unpruned", "trws", 5),
	}, theirs)
}

// augmented returns the sample's CRF with the margins taken from its unaries.
func (b *bench) augmented(s *trainer.Sample) *crf.Model {
	m := s.Model(must(b.model.Network.Unaries(b.ctx, s.Input, nil)))
	s.Augment(m, -1)
	return m
}
