// Package pipeline works on several pairs at once, and reads and finishes them in order.
package pipeline

import (
	"cmp"
	"context"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/liftcrf/liftcrf/internal/parallel"
)

// Stages are what is done with each item, in this order.
type Stages[T any] struct {
	// Read takes one item at a time, from the first to the last.
	Read func(i int) (T, error)

	// Work takes the first item alone, and then up to Workers at a time, which start in order. 0 is 1.
	Work    func(ctx context.Context, item T) error
	Workers int

	// Finish takes them as Read does, on the goroutine that called Run.
	Finish func(i int, item T) error
}

// Fits reports whether to overlap pairs of so many pixels, under a limit in bytes or 0 for none. That takes a second
// thread, and memory for two more pairs. A prediction plans to use the whole limit, so they must be a small part of it.
func Fits(pixels int, limit int64) bool {
	const bytesPerPixel, percent = 128, 2
	return parallel.Workers() > 1 && (limit == 0 || bytesPerPixel*int64(pixels) <= limit/100*percent)
}

type outcome[T any] struct {
	item T
	err  error
}

// Run takes n items through the stages. With overlap, two more than the workers are under way at once, and otherwise one.
// Either way it finishes all the items before the first that fails, returns that one's error, and leaves nothing running.
func (s Stages[T]) Run(ctx context.Context, n int, overlap bool) error {
	var running sync.WaitGroup
	defer running.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	workers, most := int64(max(s.Workers, 1)), int64(1)
	if overlap {
		most = workers + 2
	}
	underWay, working := semaphore.NewWeighted(most), semaphore.NewWeighted(workers)
	outcomes := make(chan chan outcome[T], most)
	running.Go(func() {
		defer close(outcomes)
		for i := 0; i < n && underWay.Acquire(ctx, 1) == nil; i++ {
			done, taken := make(chan outcome[T], 1), int64(1)
			if i == 0 {
				taken = workers
			}
			outcomes <- done
			item, err := s.Read(i)
			if err = cmp.Or(ctx.Err(), err); err == nil {
				err = working.Acquire(ctx, taken)
			}
			if err != nil {
				done <- outcome[T]{item, err}
				return
			}
			running.Go(func() {
				defer working.Release(taken)
				done <- outcome[T]{item, s.Work(ctx, item)}
			})
		}
	})
	for i := range n {
		done, started := <-outcomes
		if !started {
			return ctx.Err()
		}
		got := <-done
		if err := cmp.Or(got.err, ctx.Err()); err != nil {
			return err
		}
		if err := s.Finish(i, got.item); err != nil {
			return err
		}
		underWay.Release(1)
	}
	return nil
}
