package trainer

import (
	"math"
	"math/rand/v2"

	"github.com/liftcrf/liftcrf/schedules"
)

// A plan fixes each step's samples and learning rate in advance, from the settings alone. So a resumed run
// needs only its position, and all schedules see the same samples at the same step.
type plan struct {
	Config
	items  int
	epochs []span
	steps  [3]int // of each stage
}

// A span is the steps of one epoch. The last epoch of a phase that counts steps may be short.
type span struct {
	stage        int
	phase        int // of the schedule, in stage 2
	first, steps int // within the stage
	horizon      int // the steps of the stage, as they were planned before any later extension
}

func newPlan(c Config, items int) *plan {
	p := &plan{Config: c, items: items}
	if c.PretrainEpochs == 0 {
		p.epochs = []span{{stage: 1}} // no steps, but the validation that ends stage 1
	}
	p.add(1, 0, c.PretrainEpochs*p.stepsPerEpoch())
	for i, phase := range c.Schedule {
		p.add(2, i, phase.Steps+phase.Epochs*p.stepsPerEpoch())
	}
	for i, e := range p.epochs {
		p.epochs[i].horizon = p.steps[e.stage]
	}
	for _, epochs := range c.Extensions {
		p.extend(epochs)
	}
	return p
}

// extend goes on with the last phase, at the rates that a run of the greater length would have there.
func (p *plan) extend(epochs int) {
	planned := len(p.epochs)
	last := p.epochs[planned-1]
	p.add(last.stage, last.phase, epochs*p.stepsPerEpoch())
	for i := planned; i < len(p.epochs); i++ {
		p.epochs[i].horizon = p.steps[last.stage]
	}
}

func (p *plan) stepsPerEpoch() int { return (p.items*p.SamplesPerItem + p.Batch - 1) / p.Batch }

func (p *plan) add(stage, phase, steps int) {
	for steps > 0 {
		e := span{stage: stage, phase: phase, first: p.steps[stage], steps: min(steps, p.stepsPerEpoch())}
		p.epochs = append(p.epochs, e)
		p.steps[stage] += e.steps
		steps -= e.steps
	}
}

// phase returns what an epoch trains with.
func (p *plan) phase(e span) schedules.Phase {
	if e.stage == 1 {
		return schedules.Phase{Level: schedules.CrossEntropy}
	}
	return p.Schedule[e.phase]
}

// sameStage reports whether the epochs at two positions both exist and belong to one stage. An extension counts as a new one.
func (p *plan) sameStage(a, b int) bool {
	return min(a, b) >= 0 && max(a, b) < len(p.epochs) &&
		p.epochs[a].stage == p.epochs[b].stage && p.epochs[a].horizon == p.epochs[b].horizon
}

// samePhase is sameStage for phases.
func (p *plan) samePhase(a, b int) bool {
	return p.sameStage(a, b) && p.epochs[a].phase == p.epochs[b].phase
}

// after returns the position of the next epoch. An adaptive phase whose loss has stalled forfeits its other epochs.
func (p *plan) after(position int, previousLoss, loss float64) int {
	next := position + 1
	if e := p.epochs[position]; e.stage == 2 && p.samePhase(position-1, position) {
		gain := p.Schedule[e.phase].Gain
		stalled := gain > 0 && previousLoss-loss < gain/100*math.Abs(previousLoss)
		for stalled && p.samePhase(position, next) {
			next++
		}
	}
	return next
}

// A draw names one sample.
type draw struct {
	item int
	seed uint64
}

// batch returns the samples of an epoch's step. Each pass over the items is a fresh shuffle.
func (p *plan) batch(e span, step int) []draw {
	pass, position := (e.first+step)/p.stepsPerEpoch(), (e.first+step)%p.stepsPerEpoch()
	random := rand.New(rand.NewPCG(p.Seed, uint64(e.stage)<<32|uint64(pass)))
	draws := make([]draw, p.items*p.SamplesPerItem)
	for k := range draws {
		draws[k] = draw{item: k % p.items, seed: random.Uint64()}
	}
	random.Shuffle(len(draws), func(a, b int) { draws[a], draws[b] = draws[b], draws[a] })
	return draws[position*p.Batch : min(len(draws), (position+1)*p.Batch)]
}

// rate returns the learning rate of an epoch's step.
func (p *plan) rate(e span, step int) float64 {
	done := (float64(e.first+step) + 0.5) / float64(e.horizon)
	if e.stage == 1 { // one cycle: up along a line, down along a cosine
		const warmUp = 0.1
		if done < warmUp {
			return p.PretrainRate * done / warmUp
		}
		return p.PretrainRate * (1 + math.Cos(math.Pi*(done-warmUp)/(1-warmUp))) / 2
	}
	if own := p.Schedule[e.phase].Rate; own > 0 {
		return own
	}
	return p.Rate * (1 - done*(1-p.Decay))
}
