package fileio

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/gofrs/flock"
)

// LockFile is the name of the lock in its folder.
const LockFile = ".lock"

// tryLock is a variable so that tests can stand in for a file system without locks.
var tryLock = (*flock.Flock).TryLock

// held has the folders that this process has locked, as resolve spells them.
var held sync.Map

// Lock creates the folder, locks it, and clears away what killed holders of the lock left there. The lock ends with the
// process, however that ends. If Lock made the folder and nothing was put into it, release removes it.
// Some file systems have no locks, such as Lustre without the option flock and NFS without its lock service. There Lock warns and goes on.
func Lock(folder string, warn func(string)) (release func(), err error) {
	_, absent := os.Stat(folder)
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return nil, err
	}
	resolved := resolve(folder)
	lock := flock.New(filepath.Join(resolved, LockFile))
	locked, err := tryLock(lock)
	if _, cannotOpen := errors.AsType[*fs.PathError](err); cannotOpen {
		return nil, err
	} else if err != nil {
		warn(fmt.Sprintf("the file system of %s has no locks (%v), so nothing keeps a second process out of it", folder, err))
		return func() {}, nil
	} else if !locked || wasRemoved(lock) {
		_ = lock.Close()
		return nil, fmt.Errorf("a run is still going in %s: wait for it, or choose another `out`", folder)
	}
	_ = removeLeftovers(folder) // they only take room
	held.Store(resolved, true)
	return func() {
		held.Delete(resolved)
		if entries, _ := os.ReadDir(resolved); absent != nil && len(entries) == 1 && os.Remove(lock.Path()) == nil {
			_ = os.Remove(resolved) // an empty folder does no harm
		}
		_ = lock.Unlock()
	}, nil
}

// wasRemoved reports whether the last holder removed the lock's file after this process had opened it.
func wasRemoved(lock *flock.Flock) bool {
	opened, _ := lock.Stat()
	current, _ := os.Stat(lock.Path())
	return !os.SameFile(opened, current)
}

// Locked reports whether the folder is locked. It writes nothing.
func Locked(folder string) bool {
	lock := flock.New(filepath.Join(folder, LockFile), flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	free, err := lock.TryRLock()
	return err == nil && !free
}
