package cli

import (
	"fmt"
	"io"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// A meter shows how far a job has come: as a bar on a terminal, and else as a plain line now and then.
type meter struct {
	out   io.Writer
	bar   *progressbar.ProgressBar // nil if out is not a terminal
	unit  string
	first int // what was done before this meter began, which must not count towards the rate
	total int

	began, shown time.Time
}

func (a *app) newMeter(unit string, first, total int) *meter {
	m := &meter{out: a.Stderr, unit: unit, first: first, total: total, began: time.Now(), shown: time.Now()}
	if file, ok := a.Stderr.(*os.File); ok && term.IsTerminal(int(file.Fd())) && total > first {
		m.bar = progressbar.NewOptions(total-first,
			progressbar.OptionSetWriter(file), progressbar.OptionSetWidth(16), progressbar.OptionThrottle(100*time.Millisecond),
			progressbar.OptionShowIts(), progressbar.OptionSetItsString(unit), progressbar.OptionClearOnFinish())
	}
	return m
}

// show reports that done units of the total are done.
func (m *meter) show(done int, what string) {
	if m.bar != nil {
		m.bar.Describe(what)
		_ = m.bar.Set(done - m.first) // a lost bar is no reason to stop
		return
	}
	if time.Since(m.shown) < 30*time.Second || done <= m.first {
		return
	}
	m.shown = time.Now()
	each := time.Since(m.began) / time.Duration(done-m.first)
	fmt.Fprintf(m.out, "%s: %d of %d %s, %.2f s each, %v left\n",
		what, done, m.total, m.unit, each.Seconds(), (each * time.Duration(m.total-done)).Round(time.Second))
}

// clear makes room for a line of text. The next show draws the bar again. m may be nil.
func (m *meter) clear() {
	if m != nil && m.bar != nil {
		_ = m.bar.Clear()
	}
}
