package watchdog

import (
	"encoding/gob"
	"errors"
	"os"
	"slices"
	"syscall"
	"unsafe"
)

// confinerName is the whole argv of the process that enters a sandbox and then
// becomes the program. No thread of the watchdog may do that: it would share the
// sandbox, and so be open to the program's signals.
const confinerName = "tool-confiner"

// A confiner's files, after the program's own three.
const (
	confinerJobFile = 3 + iota
	confinerReportFile
	confinerRulesetFile
)

// Numbers that package syscall lacks. They are the same on amd64 and arm64.
const (
	sysCloseRange           = 436
	sysLandlockRestrictSelf = 446
	closeRangeCloseOnExec   = 4
	setNoNewPrivileges      = 38
	seccompFilterMode       = 2
	capabilitiesVersion     = 0x20080522
	overrideFileModes       = 1 << 1 // CAP_DAC_OVERRIDE
)

func init() {
	if len(os.Args) != 1 || os.Args[0] != confinerName {
		return
	}
	// During init this is the main thread, and stays so. Exec discards the others.
	var job Job
	err := gob.NewDecoder(os.NewFile(confinerJobFile, "job")).Decode(&job)
	filter := job.Seccomp
	if err == nil && job.LoopbackSeccomp != nil {
		filter, err = job.LoopbackSeccomp, raiseLoopback()
	}
	if err == nil {
		err = confine(filter)
	}
	confined := err == nil
	if confined {
		err = syscall.Exec(job.Path, job.Argv, job.Env)
	}
	report := failure(err)
	report.Unconfined = !confined
	_ = gob.NewEncoder(os.NewFile(confinerReportFile, "report")).Encode(report)
	syscall.Exit(1)
}

// confine puts the calling thread in the sandbox for good.
func confine(filter []byte) error {
	// Files that pawl inherited would otherwise pass through.
	if _, _, errno := syscall.RawSyscall(sysCloseRange, confinerJobFile, uintptr(^uint32(0)), closeRangeCloseOnExec); errno != 0 {
		return errno
	}
	// This also keeps root from regaining its capabilities at exec.
	if _, _, errno := syscall.RawSyscall6(syscall.SYS_PRCTL, setNoNewPrivileges, 1, 0, 0, 0, 0); errno != 0 {
		return errno
	}
	if err := dropCapabilities(); err != nil {
		return err
	}
	if _, _, errno := syscall.RawSyscall(sysLandlockRestrictSelf, confinerRulesetFile, 0, 0); errno != 0 {
		return errno
	}
	program := syscall.SockFprog{
		Len: uint16(len(filter) / syscall.SizeofSockFilter), Filter: (*syscall.SockFilter)(unsafe.Pointer(&filter[0])),
	}
	if _, _, errno := syscall.RawSyscall(syscall.SYS_PRCTL, syscall.PR_SET_SECCOMP, seccompFilterMode, uintptr(unsafe.Pointer(&program))); errno != 0 {
		return errno
	}
	return nil
}

// dropCapabilities leaves root only the capability to use other users' files, where
// Landlock allows that.
func dropCapabilities() error {
	header := struct{ version, pid uint32 }{version: capabilitiesVersion}
	var sets [2]struct{ effective, permitted, inheritable uint32 }
	if _, _, errno := syscall.RawSyscall(syscall.SYS_CAPGET, uintptr(unsafe.Pointer(&header)), uintptr(unsafe.Pointer(&sets)), 0); errno != 0 {
		return errno
	}
	kept := sets[0].permitted & overrideFileModes
	clear(sets[:])
	sets[0].effective, sets[0].permitted = kept, kept
	if _, _, errno := syscall.RawSyscall(syscall.SYS_CAPSET, uintptr(unsafe.Pointer(&header)), uintptr(unsafe.Pointer(&sets)), 0); errno != 0 {
		return errno
	}
	return nil
}

// startConfined starts a job in a network of its own or, where the system forbids
// that, with no network at all.
func startConfined(job Job) Report {
	if job.LoopbackSeccomp != nil {
		for _, attributes := range []*syscall.SysProcAttr{inNewNetwork(), inNewUserAndNetwork()} {
			if report := startConfiner(job, attributes); !report.Unconfined {
				return report
			}
		}
	}
	job.LoopbackSeccomp = nil
	return startConfiner(job, contain())
}

// startConfiner starts a job through a confiner. If the report is Unconfined, the program has not run.
func startConfiner(job Job, attributes *syscall.SysProcAttr) Report {
	theirJob, jobs, errJobs := os.Pipe()
	reports, theirReport, errReports := os.Pipe()
	self, _ := Executable()
	pid, err := 0, errors.Join(errJobs, errReports)
	if err == nil {
		pid, err = syscall.ForkExec(self, []string{confinerName}, &syscall.ProcAttr{
			Dir: job.Dir, Env: os.Environ(), Sys: attributes,
			Files: slices.Insert(slices.Clone(job.files), streamFiles, theirJob.Fd(), theirReport.Fd()),
		})
	}
	_, _ = theirJob.Close(), theirReport.Close()
	defer jobs.Close()
	defer reports.Close()
	if err != nil {
		report := failure(err)
		report.Unconfined = true
		return report
	}
	_ = gob.NewEncoder(jobs).Encode(job) // If the confiner has died, its status says so.
	// A successful exec closes the pipe with nothing in it.
	var failed Report
	if gob.NewDecoder(reports).Decode(&failed) == nil {
		_, _ = syscall.Wait4(pid, nil, 0, nil)
		return failed
	}
	return Report{Stage: Running, Pid: pid}
}
