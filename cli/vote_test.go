package cli

import (
	"bytes"
	"context"
	"io"
	"slices"
	"testing"
)

func TestFitVoteAgreesWithEvalAndResumes(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	w := newWorkshop(t)
	trained := w.train(t, "run")
	fit := func(out string, more ...string) []string {
		return append([]string{"fit-vote", "--model", trained.Model, "--data", w.data, "--crops", "24", "-o", w.path(out)}, more...)
	}
	result := callJSON[voteResult](t, fit("whole")...)
	if result.Pairs != 1 || !(result.Bad3Before > 0) {
		t.Errorf("got %+v", result)
	}
	with := callJSON[evalResult](t, "eval", "--model", result.Model, "--data", w.data)
	without := callJSON[evalResult](t, "eval", "--model", result.Model, "--data", w.data, "--vote=false")
	if with.EPE == without.EPE || with.Bad3 != result.Bad3 || without.Bad3 != result.Bad3Before || !slices.Contains(with.PostProcessing, "vote") || slices.Contains(without.PostProcessing, "vote") {
		t.Errorf("fit-vote gave %+v, but eval gives %+v and %+v", result, with, without)
	}

	ctx, cancel := context.WithCancel(t.Context())
	if status := (Program{Stdout: io.Discard, Stderr: &interrupter{word: "fitting the vote", cancel: cancel}}).Run(ctx, fit("resumed")); status != 1 {
		t.Fatalf("the interrupted call ended with status %d", status)
	}
	wantRefusal(t, 1, "other flags", fit("resumed", "--seed", "2")...)
	callJSON[voteResult](t, fit("resumed")...)
	if !bytes.Equal(w.read(t, "whole"), w.read(t, "resumed")) || exists(w.path("resumed.unfinished")) {
		t.Error("the resumed call gives another model, or leaves its checkpoint")
	}

	wantRefusal(t, 1, "exists", fit("whole")...)
	wantRefusal(t, 2, "--crops", fit("other", "--crops", "0")...)
	wantRefusal(t, 2, "give -o", "fit-vote")
}
