package proc

import (
	"fmt"
	"os"
	"sync"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

const (
	// killedCode is that of SIGKILL elsewhere. A job that is only closed would give 0.
	killedCode = 137
	// killPatience bounds the wait for a process that is stuck in a driver.
	killPatience = 3 * time.Second
)

type attributes = syscall.SysProcAttr

// family is a job object, whose processes Windows ends when this process dies in any way.
type family struct {
	mu  sync.Mutex // guards job, which is 0 once closed
	job windows.Handle
}

// families has each whose job is open, and whether its first process has exited.
var families sync.Map

// ownJob holds this process, and so each child until that has a job of its own.
var ownJob windows.Handle

// childAttributes keeps the child from starting others before it is in its job.
func childAttributes() *attributes {
	return &attributes{CreationFlags: windows.CREATE_NEW_PROCESS_GROUP | windows.CREATE_NO_WINDOW | windows.CREATE_SUSPENDED}
}

func detachedAttributes() *attributes {
	detached := &attributes{CreationFlags: windows.CREATE_NEW_PROCESS_GROUP | windows.DETACHED_PROCESS}
	if ownJob != 0 {
		detached.CreationFlags |= windows.CREATE_BREAKAWAY_FROM_JOB
	}
	return detached
}

func (p *Process) enlist() (err error) {
	if p.tag == "" {
		return nil
	}
	if gone := p.cmd.Process.WithHandle(func(handle uintptr) {
		if p.family.job, err = newJob(windows.Handle(handle), 0); err == nil {
			err = resume(handle)
		}
	}); gone != nil {
		return gone
	}
	if err != nil {
		_, _ = p.cmd.Process.Kill(), p.cmd.Wait()
		children.forget(p)
		p.family.end()
		return fmt.Errorf("putting it in a job: %w", err)
	}
	families.Store(&p.family, false)
	return nil
}

func newJob(member windows.Handle, flags uint32) (windows.Handle, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return 0, err
	}
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | flags
	_, err = windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation, uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	if err == nil {
		err = windows.AssignProcessToJobObject(job, member)
	}
	if err != nil {
		_ = windows.CloseHandle(job)
		return 0, err
	}
	return job, nil
}

var ntResumeProcess = windows.NewLazySystemDLL("ntdll.dll").NewProc("NtResumeProcess")

// resume takes the process, since os/exec keeps no handle of its first thread.
func resume(process uintptr) error {
	if status, _, _ := ntResumeProcess.Call(process); uint32(status) != 0 {
		return windows.NTStatus(status)
	}
	return nil
}

func (p *Process) end() { p.family.end() }

func (f *family) end() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.job == 0 {
		return
	}
	_ = windows.TerminateJobObject(f.job, killedCode) // closing the job is the second try
	for begun := time.Now(); !f.empty() && time.Since(begun) < killPatience; {
		time.Sleep(time.Millisecond)
	}
	f.close()
}

func (f *family) empty() bool {
	var accounts struct { // JOBOBJECT_BASIC_ACCOUNTING_INFORMATION
		_               [4]int64
		_, _, active, _ uint32
	}
	err := windows.QueryInformationJobObject(f.job, windows.JobObjectBasicAccountingInformation, uintptr(unsafe.Pointer(&accounts)), uint32(unsafe.Sizeof(accounts)), nil)
	return err == nil && accounts.active == 0
}

func (f *family) close() {
	_ = windows.CloseHandle(f.job)
	f.job = 0
	families.Delete(f)
}

// noteOrphans closes the jobs that have emptied. This child's may not have
// yet, since its console's process ends a little later.
func (p *Process) noteOrphans() {
	families.CompareAndSwap(&p.family, false, true)
	for key, exited := range families.Range {
		if f := key.(*family); exited.(bool) && f.mu.TryLock() {
			if f.job != 0 && f.empty() {
				f.close()
			}
			f.mu.Unlock()
		}
	}
}

// Adopt makes all that this process starts and does not detach end with it,
// even if it is killed in the middle of a start. It must come before any start.
func Adopt() {
	if ownJob == 0 {
		ownJob, _ = newJob(windows.CurrentProcess(), windows.JOB_OBJECT_LIMIT_BREAKAWAY_OK) // each child still gets its own
	}
}

// StopAdopting has nothing to undo on Windows, where a detached child takes its own children along.
func StopAdopting() {}

// EndSteps has nothing to find on Windows, where no process outlives its job's owner.
func EndSteps(string) {}

// EndAll ends all that this process started and did not detach.
func EndAll() {
	for f := range families.Range {
		f.(*family).end()
	}
}

func platformExit(state *os.ProcessState) Exit { return Exit{Code: state.ExitCode()} }
