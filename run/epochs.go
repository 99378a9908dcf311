package run

import (
	"errors"
	"fmt"
	"slices"

	"github.com/liftcrf/liftcrf/schedules"
)

const mostEpochs = 1_000_000

// scale shares Epochs among stage 1 and the phases, and sets it to 0. A stage 1 that was given beside it keeps its length.
func (s *Settings) scale() error {
	if s.Epochs == 0 {
		return nil
	}
	if s.Epochs < 0 || s.Epochs > mostEpochs {
		return fmt.Errorf("`epochs` must be from 1 to %d", mostEpochs)
	}
	kept, lengths := 0, []int{s.PretrainEpochs}
	if s.origin.keepsStage1 || s.PretrainEpochs != s.origin.pretrainEpochs {
		kept, lengths[0] = s.PretrainEpochs, 0
	}
	for _, phase := range s.Schedule {
		if phase.Steps > 0 {
			return fmt.Errorf("`epochs` cannot scale the phase %v, which is counted in steps", schedules.Schedule{phase})
		}
		lengths = append(lengths, phase.Epochs)
	}
	switch left := s.Epochs - kept; {
	case left < 0 || left == 0 && len(s.Schedule) > 0:
		return fmt.Errorf("stage 1 has %d epochs, so `epochs = %d` leaves none for stage 2", kept, s.Epochs)
	case left > 0 && slices.Max(lengths) == 0:
		return errors.New("`epochs` has nothing to scale: there is no schedule, and `pretrain_epochs` is set")
	default:
		lengths = apportion(left, lengths)
	}
	var scaled schedules.Schedule
	for k, phase := range s.Schedule {
		phase.Epochs = lengths[k+1]
		if phase.Epochs > 0 {
			scaled = append(scaled, phase)
		}
	}
	s.Epochs, s.PretrainEpochs, s.Schedule = 0, kept+lengths[0], scaled
	return nil
}

// apportion shares a total in proportion to the weights, by Sainte-Laguë's method. No part with a weight gets a second
// before each has one, and the later part wins a tie.
func apportion(total int, weights []int) []int {
	shares := make([]int, len(weights))
	claim := func(k int) float64 {
		if shares[k] == 0 {
			return float64(weights[k]) * mostEpochs * 2
		}
		return float64(weights[k]) / (float64(shares[k]) + 0.5)
	}
	for range total {
		next := 0
		for k := range weights {
			if claim(k) >= claim(next) {
				next = k
			}
		}
		shares[next]++
	}
	return shares
}

func (s Settings) allEpochs() int {
	epochs := s.PretrainEpochs
	for _, phase := range s.Schedule {
		epochs += phase.Epochs
	}
	return epochs
}
