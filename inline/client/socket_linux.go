package client

import (
	"io"
	"net"
	"os"
	"syscall"
	"unsafe"
)

// quietSocket reads without telling Go's scheduler, which is safe because the read cannot block. An ordinary read wakes
// the runtime's monitor thread for each push, and that costs a third of all that a push does.
type quietSocket struct {
	net.Conn
	raw syscall.RawConn
}

func quiet(conn net.Conn) net.Conn {
	if tcp, ok := conn.(*net.TCPConn); ok {
		if raw, err := tcp.SyscallConn(); err == nil {
			return quietSocket{conn, raw}
		}
	}
	return conn
}

func (s quietSocket) Read(p []byte) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	var n uintptr
	var errno syscall.Errno
	err := s.raw.Read(func(fd uintptr) (done bool) {
		for errno = syscall.EINTR; errno == syscall.EINTR; {
			n, _, errno = syscall.RawSyscall(syscall.SYS_READ, fd, uintptr(unsafe.Pointer(&p[0])), uintptr(len(p))) //nolint:gosec // as syscall.Read does
		}
		return errno != syscall.EAGAIN
	})
	switch {
	case err != nil:
		return 0, err
	case errno != 0:
		return 0, os.NewSyscallError("read", errno)
	case n == 0:
		return 0, io.EOF
	}
	return int(n), nil
}
