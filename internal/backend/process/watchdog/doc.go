// Package watchdog is the Unix process that stands between pawl and a program.
//
// It is the running binary, started again under [Name]. This package's init takes
// that process over, so main never runs and need not cooperate. The package
// imports little, which makes Go initialise it before most others.
//
// File 3 is the lifeline: jobs arrive on it one after another, and when it closes, because
// pawl closed it or died, the program is stopped. Each [Report] leaves on file 4.
// Files 5 to 7 are the program's standard files. The watchdog starts the program
// itself, so there is no moment at which it runs unwatched.
//
// A sandboxed program is started through the binary once more, which enters the
// sandbox and then becomes the program. The watchdog stays outside. Where the system
// allows it, that process starts in a new network namespace, which has only loopback.
package watchdog
