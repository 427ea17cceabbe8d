//go:build unix

package store

import (
	"net"
	"os"
	"path/filepath"

	"github.com/maestro-workflows/maestro/sdk/proc"
)

// maxSocketPath is what a socket address holds on the least generous system.
const maxSocketPath = 100

// listen serves the working directory's state to whoever may enter it.
func listen() (net.Listener, error) {
	_ = os.Remove(socketName) // a killed process leaves it behind
	return net.Listen("unix", socketName)
}

func (f Folder) dial() (net.Conn, error) {
	socket := f.path(socketName)
	if len(socket) > maxSocketPath {
		short, err := proc.SocketDir()
		if err != nil {
			return nil, err
		}
		defer os.RemoveAll(short)
		link := filepath.Join(short, "s")
		if err := os.Symlink(socket, link); err != nil {
			return nil, err
		}
		socket = link
	}
	return net.Dial("unix", socket)
}
