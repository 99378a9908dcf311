// Package traits finds the optional methods of a level's solver, and of the solvers that it wraps.
package traits

import (
	"encoding"

	"github.com/liftcrf/liftcrf/crf"
)

// Traits are what a level's solver can do besides solving. A solver has each by a method of the same name.
type Traits struct {
	// Clusters returns the nodes that share a label. It is nil if the solver does not lift.
	Clusters func(*crf.Model) crf.Partition

	// FixedClusters says that the solver lifts, and that no cluster depends on the costs. Two solves of one image then share them.
	FixedClusters bool

	// These save and restore what the solver has learnt from earlier solves. That is nil if it learns nothing.
	MarshalBinary   func() ([]byte, error)
	UnmarshalBinary func([]byte) error

	// Skip counts the next solve as done, so that a copy of the solver can make it while this one goes on.
	// If the solver would learn from that solve, Skip changes nothing and returns false.
	Skip func() bool

	// Audit returns the audit that the last solve made, or nil.
	Audit func() *Audit
}

// An Audit compares a pruned solve with an unpruned one. Both figures are in percent.
type Audit struct {
	// Gap is the [crf.Gap] of the pruned energy, with the unpruned one as the reference.
	Gap float64 `json:"gap"`

	// Pruned is the share of the nodes whose label in the unpruned solution had been pruned.
	Pruned float64 `json:"pruned"`
}

// The optional methods of a level's solver.
type (
	wrapper interface{ Unwrap() crf.Solver }
	lifter  interface {
		Clusters(*crf.Model) crf.Partition
	}
	fixedLifter interface{ FixedClusters() bool }
	skipper     interface{ Skip() bool }
	auditor     interface{ Audit() *Audit }
	learner     interface {
		encoding.BinaryMarshaler
		encoding.BinaryUnmarshaler
	}
)

// Of returns those of a solver, which may be nil, and of the solvers that it wraps.
func Of(s crf.Solver) Traits {
	t := Traits{
		MarshalBinary:   func() ([]byte, error) { return nil, nil },
		UnmarshalBinary: func([]byte) error { return nil },
		Skip:            func() bool { return true },
		Audit:           func() *Audit { return nil },
	}
	if w, ok := s.(wrapper); ok {
		t = Of(w.Unwrap())
	}
	if l, ok := s.(fixedLifter); ok {
		t.FixedClusters = l.FixedClusters() && (t.Clusters == nil || t.FixedClusters)
	} else if _, ok := s.(lifter); ok {
		t.FixedClusters = false
	}
	if l, ok := s.(lifter); ok {
		t.Clusters = l.Clusters
	}
	if l, ok := s.(learner); ok {
		t.MarshalBinary, t.UnmarshalBinary = l.MarshalBinary, l.UnmarshalBinary
		t.Skip = func() bool { return false }
	}
	if k, ok := s.(skipper); ok {
		t.Skip = k.Skip
	}
	if a, ok := s.(auditor); ok {
		t.Audit = a.Audit
	}
	return t
}
