package flow

import (
	"context"
	"errors"
	"fmt"
	"image"
	"math"
	"slices"

	"github.com/liftcrf/liftcrf/crf/fastpd"
	"github.com/liftcrf/liftcrf/dataset"
)

// chooseWindow returns the motions that two frames need, and refuses frames that no motions make alike.
func (j Job) chooseWindow(ctx context.Context, frames *dataset.Pair) (Window, error) {
	const chance = 0.12 // two scenes mostly stay under 0.05, and a plain road under heavy noise has 0.25
	w, alike, err := j.search(ctx, frames)
	if err == nil && alike < chance {
		return w, errors.New("the frames do not match; check that they show one scene, or give `radius` if it moves by over a quarter of their size")
	}
	if tooLarge := w.check(); tooLarge != nil && ctx.Err() == nil {
		return w, fmt.Errorf("the frames show two scenes, or great motions: %w", tooLarge)
	}
	return w, err
}

// search finds a window from the flow between two frames at half their size, and returns that flow's [likeness].
// Frames that are small enough try every motion up to an eighth of that size.
func (j Job) search(ctx context.Context, frames *dataset.Pair) (_ Window, alike float64, _ error) {
	const (
		small  = 64  // pixels along the longer side
		cheap  = 4e6 // pixels times labels
		margin = 2   // one for the rounding at half the size, and one for what that size hides
	)
	if max(frames.Left.Width, frames.Left.Height) <= small {
		return Square(small / 8), 1, nil
	}
	half := frames.Halved()
	w, _, err := j.search(ctx, half)
	if err != nil {
		return w, 0, err
	}
	// A small object shows only at a larger size, so each size also tries as many motions as are cheap there.
	r := min(int(math.Sqrt(cheap/float64(half.Left.Width*half.Left.Height))/2), small/4)
	tried := Window{min(w.minU, -r), max(w.maxU, r), min(w.minV, -r), max(w.maxV, r)}
	forward, err := j.roughFlow(ctx, half, tried)
	if err != nil {
		return tried, 0, err
	}
	backward, err := j.roughFlow(ctx, &dataset.Pair{Left: half.Right, Right: half.Left}, Window{-tried.maxU, -tried.minU, -tried.maxV, -tried.minV})
	if err != nil {
		return tried, 0, err
	}
	w = Window{} // plain frames confirm no motion
	if across, down := confirmed(forward, backward); across != nil {
		w.minU, w.maxU = extent(across)
		w.minV, w.maxV = extent(down)
	}
	return Window{2*w.minU - margin, 2*w.maxU + margin, 2*w.minV - margin, 2*w.maxV + margin}, likeness(half, forward), nil
}

func (j Job) roughFlow(ctx context.Context, frames *dataset.Pair, window Window) (*Field, error) {
	model, err := j.model(frames, window)
	if err != nil {
		return nil, err
	}
	solution, err := (&fastpd.Solver{Iterations: 2}).Solve(ctx, model, nil)
	if err != nil {
		return nil, err
	}
	return window.Field(model.Grid, solution.Labelling), nil
}

// likeness correlates the slopes of the first frame's brightness with the second's, where the flow leads. A flow can
// find like colours in any scene, but not like slopes. Plain frames have the likeness 1.
func likeness(frames *dataset.Pair, flow *Field) float64 {
	width, inner := flow.Width, frames.Left.Bounds().Inset(1)
	slopes := func(m *dataset.Image, at image.Point) (across, down float64) {
		i := at.Y*width + at.X
		return brightness(m, i+1) - brightness(m, i-1), brightness(m, i+width) - brightness(m, i-width)
	}
	var product, squares float64
	for i, v := range flow.Pix {
		from := image.Pt(i%width, i/width)
		if to := from.Add(image.Pt(int(v.U), int(v.V))); from.In(inner) && to.In(inner) {
			a, b := slopes(frames.Left, from)
			c, d := slopes(frames.Right, to)
			product += 2 * (a*c + b*d)
			squares += a*a + b*b + c*c + d*d
		}
	}
	return (product + 1) / (squares + 1)
}

// brightness takes green for it.
func brightness(m *dataset.Image, pixel int) float64 {
	return float64(m.Pix[pixel*m.Channels+m.Channels/2])
}

// confirmed returns the motions that the flow back undoes, and that the pixel's neighbours share to within a pixel.
// That leaves out the pixels that the second frame hides, and chance matches.
func confirmed(forward, backward *Field) (across, down []int) {
	width, frame := forward.Width, image.Rect(0, 0, forward.Width, forward.Height)
	for i, v := range forward.Pix {
		from := image.Pt(i%width, i/width)
		to := from.Add(image.Pt(int(v.U), int(v.V)))
		if !from.In(frame.Inset(1)) || !to.In(frame) {
			continue
		}
		back := backward.Pix[to.Y*width+to.X]
		others := []Vector{{-back.U, -back.V}, forward.Pix[i-1], forward.Pix[i+1], forward.Pix[i-width], forward.Pix[i+width]}
		if !slices.ContainsFunc(others, func(o Vector) bool { return Vector{o.U - v.U, o.V - v.V}.length() > 1.5 }) {
			across, down = append(across, int(v.U)), append(down, int(v.V))
		}
	}
	return across, down
}

// extent returns the range of all but a thousandth of the values at either end.
func extent(values []int) (least, greatest int) {
	slices.Sort(values)
	few := len(values) / 1000
	return values[few], values[len(values)-1-few]
}
