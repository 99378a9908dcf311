package trainer

import (
	"bytes"
	"errors"
	"slices"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/liftcrf/liftcrf/nn"
)

// A partner is one of two goroutines in a team.
type partner struct {
	rank     int
	messages [2]chan []byte // to each rank
	values   [2]chan []float32
}

func (p partner) Rank() int { return p.rank }
func (p partner) Size() int { return 2 }

func swap[T any](channels [2]chan []T, rank int, own []T) [][]T {
	both := [][]T{own, own}
	channels[1-rank] <- slices.Clone(own)
	both[1-rank] = <-channels[rank]
	return both
}

func (p partner) Gather(message []byte) ([][]byte, error) {
	return swap(p.messages, p.rank, message), nil
}

func (p partner) Sum(values []float32) error {
	both := swap(p.values, p.rank, values)
	for i := range values {
		values[i] = both[0][i] + both[1][i]
	}
	return nil
}

var errPause = errors.New("pause")

// trainAsTwo runs a team from a checkpoint, which may be nil, until it ends or has made some calls to its observer.
func trainAsTwo(t *testing.T, c Config, from []byte, calls int) (team [2]*Trainer) {
	t.Helper()
	p := partner{0, [2]chan []byte{make(chan []byte, 1), make(chan []byte, 1)}, [2]chan []float32{make(chan []float32, 1), make(chan []float32, 1)}}
	var group errgroup.Group
	for p.rank = range team {
		trainer, left := newTrainer(t, newStripes(t, small), c), calls
		trainer.Team, team[p.rank] = p, trainer
		if from != nil {
			file, err := nn.Decode(bytes.NewReader(from))
			if err != nil || trainer.Restore(file) != nil {
				t.Fatal("the checkpoint does not open:", err)
			}
		}
		group.Go(func() error {
			return trainer.Run(t.Context(), func(Progress) error {
				if left--; left == 0 {
					return errPause
				}
				return nil
			})
		})
	}
	if err := group.Wait(); err != nil && !errors.Is(err, errPause) {
		t.Fatal(err)
	}
	return team
}

func TestTwoRanksTrainAsOneProcessDoes(t *testing.T) {
	c := testConfig(t, 2, "top1+connected:1,unpruned:1")
	c.SamplesPerItem = 1 // three samples in batches of two, so that rank 1 has none in every other step
	alone := train(t, newStripes(t, small), c)
	for rank, trainer := range trainAsTwo(t, c, nil, -1) {
		if !slices.Equal(trainer.network.Weights(), alone.network.Weights()) {
			t.Errorf("rank %d has other weights", rank)
		}
		for k, epoch := range trainer.Log() {
			if want := alone.Log()[k]; epoch.Samples != 3 || epoch.Work != want.Work || epoch.Loss != want.Loss {
				t.Errorf("rank %d logs %+v, want %+v", rank, epoch, want)
			}
		}
	}
}

func TestRankZerosCheckpointResumesEveryRanksPruner(t *testing.T) {
	c := testConfig(t, 2, "ground:3")
	unbroken, paused := trainAsTwo(t, c, nil, -1), trainAsTwo(t, c, nil, 10)
	file, err := paused[0].Checkpoint()
	var stored bytes.Buffer
	if err = errors.Join(err, file.Encode(&stored)); err != nil || bytes.Equal(paused[0].learnt(), paused[1].learnt()) {
		t.Fatal("the pause finds no two pruners, or cannot be saved:", err)
	}
	if resumed := trainAsTwo(t, c, stored.Bytes(), -1); !slices.Equal(resumed[1].network.Weights(), unbroken[0].network.Weights()) {
		t.Error("the resumed team ends with other weights")
	}
}
