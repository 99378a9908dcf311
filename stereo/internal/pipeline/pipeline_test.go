package pipeline

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestTheFirstItemsErrorIsReturned(t *testing.T) {
	const n, stages = 4, 3
	for first := range n*stages + 1 { // this call and all later ones fail
		for _, overlap := range []bool{false, true} {
			fail := func(i, stage int) error {
				if i*stages+stage >= first {
					return fmt.Errorf("call %d", i*stages+stage)
				}
				return nil
			}
			var finished []int
			err := Stages[int]{
				Read: func(i int) (int, error) { return i, fail(i, 0) },
				Work: func(_ context.Context, item int) error { return fail(item, 1) },
				Finish: func(i, item int) error {
					if fail(i, 2) == nil {
						finished = append(finished, item)
					}
					return fail(i, 2)
				},
			}.Run(t.Context(), n, overlap)
			want := fmt.Sprint("call ", first)
			if first == n*stages {
				want = "<nil>"
			}
			if fmt.Sprint(err) != want || !slices.Equal(finished, []int{0, 1, 2, 3}[:first/stages]) {
				t.Errorf("overlap %v: finished %v and got %v, want %s", overlap, finished, err, want)
			}
		}
	}
}

func TestItemsUnderWay(t *testing.T) {
	for overlap, want := range map[bool][3]int32{false: {1, 1, 0}, true: {3, 2, 1}} {
		synctest.Test(t, func(t *testing.T) {
			var read, begun, cancelled atomic.Int32
			full := errors.New("the disk is full")
			err := Stages[int]{
				Read: func(i int) (int, error) { read.Add(1); return i, nil },
				Work: func(ctx context.Context, item int) error {
					if begun.Add(1); item > 0 {
						<-ctx.Done()
						cancelled.Add(1)
					}
					return ctx.Err()
				},
				Finish: func(int, int) error { synctest.Wait(); return full },
			}.Run(t.Context(), 10, overlap)
			if got := [3]int32{read.Load(), begun.Load(), cancelled.Load()}; got != want || !errors.Is(err, full) {
				t.Errorf("overlap %v: %v were read, begun and cancelled, want %v; the error is %v", overlap, got, want, err)
			}
		})
	}
}

func TestNothingIsFinishedAfterAnInterruption(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	finished := 0
	err := Stages[int]{
		Read:   func(i int) (int, error) { return i, nil },
		Work:   func(context.Context, int) error { return nil },
		Finish: func(int, int) error { finished++; cancel(); return nil },
	}.Run(ctx, 5, true)
	if finished != 1 || !errors.Is(err, context.Canceled) {
		t.Errorf("finished %d, and got %v", finished, err)
	}
}

func TestFits(t *testing.T) {
	const kitti = 1242 * 375
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	if !Fits(kitti, 0) || !Fits(kitti, 3e9) || Fits(kitti, 800e6) {
		t.Error("the limit on memory does not decide")
	}
	if runtime.GOMAXPROCS(1); Fits(kitti, 0) {
		t.Error("one thread overlaps")
	}
}

func TestWorkersOverlapAfterTheFirstItemAndFinishInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var finished []int
		began := time.Now()
		err := Stages[int]{
			Read: func(i int) (int, error) { return i, nil },
			Work: func(_ context.Context, item int) error {
				time.Sleep(time.Duration(10-item) * time.Second)
				return nil
			},
			Workers: 3,
			Finish:  func(_, item int) error { finished = append(finished, item); return nil },
		}.Run(t.Context(), 4, true)
		if took := time.Since(began); err != nil || !slices.Equal(finished, []int{0, 1, 2, 3}) || took != 19*time.Second {
			t.Errorf("finished %v in %v, with the error %v", finished, took, err)
		}
	})
}
