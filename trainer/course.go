package trainer

import "github.com/liftcrf/liftcrf/schedules"

// A course is a plan and how far it has been followed. A [Trainer] and a [Hinge] each have one.
type course struct {
	plan  *plan
	state state
}

// state is all that a run knows besides its weights, its optimiser and its plan.
type state struct {
	Position int       `json:"position"` // among the plan's epochs
	Log      []Epoch   `json:"log"`
	Tally    tally     `json:"tally"`
	Tuning   []float64 `json:"tuning,omitempty"`
	Solver   []byte    `json:"solver,omitempty"`

	OtherSolvers [][]byte `json:"other_solvers,omitempty"` // those of a team's ranks from 1 up
}

func (c *course) epoch() span { return c.plan.epochs[c.state.Position] }

func (c *course) phase() schedules.Phase { return c.plan.phase(c.epoch()) }

// epochIsOver reports whether the epoch has had all its steps.
func (c *course) epochIsOver() bool { return c.state.Tally.Steps >= c.epoch().steps }

// rate returns the learning rate of the epoch's next step, or of its last if it is over.
func (c *course) rate() float64 {
	return c.plan.rate(c.epoch(), min(c.state.Tally.Steps, c.epoch().steps-1))
}

// count adds a step, with what each rank made of it.
func (c *course) count(ranks ...contribution) {
	solvers := make([][]byte, len(ranks))
	for rank, own := range ranks {
		c.state.Tally.merge(own.Tally)
		solvers[rank] = own.Solver
	}
	c.state.Tally.Steps++
	c.state.Solver, c.state.OtherSolvers = solvers[0], solvers[1:]
}

// previous returns the record of the epoch before, or the zero Epoch if the stage has none.
func (c *course) previous() Epoch {
	if n := len(c.state.Log); n > 0 && c.state.Log[n-1].Stage == c.epoch().stage {
		return c.state.Log[n-1]
	}
	return Epoch{}
}

// review returns the record of an epoch that is over, and the position of the next.
func (c *course) review() (record Epoch, next int) {
	epoch, previous := c.epoch(), c.previous()
	record = c.state.Tally.mean()
	record.Stage, record.Epoch, record.Level = epoch.stage, previous.Epoch+min(epoch.steps, 1), c.phase().Level
	return record, c.plan.after(c.state.Position, previous.Loss, record.Loss)
}

// advance logs the epoch and goes on to the next. If that begins a phase, the solvers start afresh.
func (c *course) advance(record Epoch, next int) (newPhase bool) {
	newPhase = !c.plan.samePhase(c.state.Position, next)
	if newPhase {
		c.state.Solver, c.state.OtherSolvers = nil, nil
	}
	c.state.Position, c.state.Log, c.state.Tally = next, append(c.state.Log, record), tally{}
	return newPhase
}
