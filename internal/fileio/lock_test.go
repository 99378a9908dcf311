package fileio

import (
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/gofrs/flock"
)

func TestOneHolderAtATime(t *testing.T) {
	folder := filepath.Join(t.TempDir(), "new", "folder")
	release, err := Lock(folder, nil)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := Lock(folder, nil); err == nil || !Locked(folder) {
		t.Error("the folder is not locked")
	}
	if release(); Locked(folder) {
		t.Error("the folder is still locked")
	}
}

// Lustre without the option flock answers ENOSYS, and NFS without its lock service ENOLCK.
func TestAFileSystemWithoutLocksGivesAWarning(t *testing.T) {
	defer func() { tryLock = (*flock.Flock).TryLock }()
	for _, answer := range []error{syscall.ENOSYS, syscall.ENOLCK, syscall.EOPNOTSUPP} {
		tryLock = func(*flock.Flock) (bool, error) { return false, answer }
		folder, warning := t.TempDir(), ""
		partial := filepath.Join(folder, ".liftcrf-A.partial") // another process may be writing it
		if err := os.WriteFile(partial, nil, 0o600); err != nil {
			t.Fatal(err)
		}
		release, err := Lock(folder, func(message string) { warning = message })
		if _, lost := os.Stat(partial); err != nil || lost != nil || !strings.Contains(warning, "no locks") {
			t.Fatalf("with %v, got %v, %v and the warning %q", answer, err, lost, warning)
		}
		release()
	}
}

func TestALockThatCannotBeCreatedIsAnError(t *testing.T) {
	folder := t.TempDir()
	if err := os.Symlink("absent/lock", filepath.Join(folder, LockFile)); err != nil {
		t.Skip(err)
	}
	if _, err := Lock(folder, nil); err == nil {
		t.Error("there is no error")
	}
}

func TestALockRemovesOnlyWhatItsHoldersLeft(t *testing.T) {
	folder := t.TempDir()
	lock := func() func() {
		release, err := Lock(folder, nil)
		if err != nil {
			t.Fatal(err)
		}
		return release
	}
	if err := Write(filepath.Join(folder, "other"), func(io.Writer) error { lock()(); return nil }); err != nil {
		t.Errorf("a writer without the lock: %v", err)
	}
	release := lock()
	_ = Write(filepath.Join(folder, "killed"), func(io.Writer) error {
		release() // as when the process ends
		lock()()
		if runtime.GOOS != "windows" { // which removes no open file
			wantFiles(t, folder, map[string]string{"other": "", LockFile: ""})
		}
		return nil
	})
}

func TestALockLeavesNoEmptyFolder(t *testing.T) {
	folder := t.TempDir()
	release, err := Lock(filepath.Join(folder, "refused"), nil)
	if err != nil {
		t.Fatal(err)
	}
	if release(); runtime.GOOS != "windows" {
		wantFiles(t, folder, nil)
	}
}
