// Package pipeline reads the next pair, and writes the last one's results, while the present one is predicted.
package pipeline

import (
	"cmp"
	"context"
	"sync"

	"github.com/liftcrf/liftcrf/internal/parallel"
)

// Stages are what is done with each item, in this order. Each stage takes one item at a time, from the first to the last.
type Stages[T any] struct {
	Read func(i int) (T, error)
	Work func(ctx context.Context, item T) error

	// Finish runs on the goroutine that called Run. It is the only stage that may have effects outside the item.
	Finish func(i int, item T) error
}

// Fits reports whether to overlap pairs of so many pixels, under a limit in bytes or 0 for none. That takes a second
// thread, and memory for two more pairs. A prediction plans to use the whole limit, so they must be a small part of it.
func Fits(pixels int, limit int64) bool {
	const bytesPerPixel, percent = 128, 2
	return parallel.Workers() > 1 && (limit == 0 || bytesPerPixel*int64(pixels) <= limit/100*percent)
}

// Run takes n items through the stages. With overlap, three items are under way at once, and otherwise one.
// Either way it finishes all the items before the first that fails, returns that one's error, and leaves nothing running.
func (s Stages[T]) Run(ctx context.Context, n int, overlap bool) error {
	var running sync.WaitGroup
	defer running.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	read := s.Read
	if overlap {
		read = ahead(&running, n, read)
	}
	work := func(i int) (T, error) {
		item, err := read(i)
		if err := cmp.Or(ctx.Err(), err); err != nil {
			return item, err
		}
		return item, s.Work(ctx, item)
	}
	if overlap {
		work = ahead(&running, n, work)
	}
	for i := range n {
		item, err := work(i)
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		if err := s.Finish(i, item); err != nil {
			return err
		}
	}
	return nil
}

// ahead returns a function like get, to be called for 0 to n-1 in turn. Each call that succeeds starts on the next item.
func ahead[T any](running *sync.WaitGroup, n int, get func(i int) (T, error)) func(i int) (T, error) {
	type outcome struct {
		item T
		err  error
	}
	next := make(chan outcome, 1)
	start := func(i int) {
		running.Go(func() {
			item, err := get(i)
			next <- outcome{item, err}
		})
	}
	return func(i int) (T, error) {
		if i == 0 {
			start(0)
		}
		got := <-next
		if got.err == nil && i+1 < n {
			start(i + 1)
		}
		return got.item, got.err
	}
}
