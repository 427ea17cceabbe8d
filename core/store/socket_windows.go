package store

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"net"
	"os"

	"github.com/Microsoft/go-winio"
	"golang.org/x/sys/windows"
)

// pipeName stands in for a socket in the folder, whose address could hold only a short path.
// The folder's true path tells it apart, since Windows lets nobody move or delete it under its store process.
func (f Folder) pipeName() (string, error) {
	const volumeNameNT = 2 // which also a drive without a letter has
	dir, err := os.Open(string(f))
	if err != nil {
		return "", err
	}
	defer dir.Close()
	path := make([]uint16, windows.MAX_LONG_PATH)
	if _, err := windows.GetFinalPathNameByHandle(windows.Handle(dir.Fd()), &path[0], uint32(len(path)), volumeNameNT); err != nil {
		return "", os.NewSyscallError("GetFinalPathNameByHandle", err)
	}
	return fmt.Sprintf(`\\.\pipe\maestro-store-%x`, sha256.Sum256([]byte(windows.UTF16ToString(path)))), nil
}

// listen serves the working directory's state to this user alone.
func listen() (net.Listener, error) {
	name, err := Folder(".").pipeName()
	if err != nil {
		return nil, err
	}
	user, err := windows.GetCurrentProcessToken().GetTokenUser()
	if err != nil {
		return nil, err
	}
	const buffer = 64 << 10
	ownedAndOpenToOne := fmt.Sprintf("O:%[1]sD:P(A;;GA;;;%[1]s)", user.User.Sid)
	listener, err := winio.ListenPipe(name, &winio.PipeConfig{SecurityDescriptor: ownedAndOpenToOne, InputBufferSize: buffer, OutputBufferSize: buffer})
	if err != nil {
		return nil, err
	}
	// The listener keeps an instance that it never serves. Windows lets no client take that one, but Wine does.
	if unserved, err := os.Open(name); err == nil {
		_ = unserved.Close()
	}
	return listener, nil
}

func (f Folder) dial() (net.Conn, error) {
	name, err := f.pipeName()
	if err != nil {
		return nil, err
	}
	conn, err := winio.DialPipe(name, new(patience))
	if err != nil {
		return nil, err
	}
	if err := checkOwner(windows.Handle(conn.(interface{ Fd() uintptr }).Fd())); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return conn, nil
}

// checkOwner is needed because any user can make a pipe of any name.
func checkOwner(pipe windows.Handle) error {
	user, err := windows.GetCurrentProcessToken().GetTokenUser()
	if err != nil {
		return err
	}
	security, err := windows.GetSecurityInfo(pipe, windows.SE_KERNEL_OBJECT, windows.OWNER_SECURITY_INFORMATION)
	if err != nil {
		return err
	}
	if owner, _, err := security.Owner(); err != nil || owner == nil || !owner.Equals(user.User.Sid) {
		return errors.New("another user's process serves it: end that process")
	}
	return nil
}
