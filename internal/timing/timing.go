// Package timing lets a caller learn what the parts of some work take, through its context.
package timing

import (
	"context"
	"time"
)

// Parts holds the time of each part by its name. One goroutine at a time adds to it.
type Parts map[string]time.Duration

type key struct{}

// With returns a context whose work adds its times to the parts.
func With(ctx context.Context, p Parts) context.Context { return context.WithValue(ctx, key{}, p) }

// From returns the context's parts, or nil if no one has asked for times.
func From(ctx context.Context) Parts {
	p, _ := ctx.Value(key{}).(Parts)
	return p
}
