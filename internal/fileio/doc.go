// Package fileio reads and writes users' files with care.
//
// [Write] leaves a file whole or not at all, and [Lock] keeps a second process out of a folder. A [Plan] refuses, before any work,
// a call that would write over one of its inputs or write one file twice. [ReadFile] stops at a limit, so that a video given by
// mistake does not fill the memory. [ReadText] reads the text files that people write by hand.
package fileio
