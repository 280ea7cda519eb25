package inlinetest

import (
	"bytes"
	"io"
	"net"
	"os"
	"sync"
	"time"
)

// pipeBuffer stands for the kernel's socket buffers. Without one, two ends that write at once would deadlock.
const pipeBuffer = 1 << 20

// pipe carries bytes one way. It waits on a sync.Cond, which synctest counts as durably blocked.
type pipe struct {
	mu          sync.Mutex
	wake        sync.Cond
	buf         bytes.Buffer
	readerGone  bool
	writerGone  bool
	read, write deadline
}

type deadline struct {
	at    time.Time
	timer *time.Timer
}

func (d *deadline) passed() bool { return !d.at.IsZero() && !time.Now().Before(d.at) }

func newPipe() *pipe {
	p := &pipe{}
	p.wake.L = &p.mu
	return p
}

// update runs change under the lock and wakes both ends.
func (p *pipe) update(change func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change()
	p.wake.Broadcast()
}

func (p *pipe) setDeadline(d *deadline, at time.Time) {
	p.update(func() {
		if d.timer != nil {
			d.timer.Stop()
		}
		*d = deadline{at: at}
		if wait := time.Until(at); wait > 0 {
			d.timer = time.AfterFunc(wait, func() { p.update(func() {}) })
		}
	})
}

func (p *pipe) Read(b []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for ; ; p.wake.Wait() {
		switch {
		case p.readerGone:
			return 0, net.ErrClosed
		case p.read.passed():
			return 0, os.ErrDeadlineExceeded
		case p.buf.Len() > 0:
			p.wake.Broadcast()
			return p.buf.Read(b)
		case p.writerGone:
			return 0, io.EOF
		}
	}
}

func (p *pipe) Write(b []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for ; ; p.wake.Wait() {
		switch {
		case p.writerGone:
			return 0, net.ErrClosed
		case p.readerGone:
			return 0, io.ErrClosedPipe
		case p.write.passed():
			return 0, os.ErrDeadlineExceeded
		case p.buf.Len() < pipeBuffer:
			p.wake.Broadcast()
			return p.buf.Write(b)
		}
	}
}

// memoryConn is one end of an in-memory connection.
type memoryConn struct{ in, out *pipe }

var memoryAddr = &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}

func (c memoryConn) Read(b []byte) (int, error)  { return c.in.Read(b) }
func (c memoryConn) Write(b []byte) (int, error) { return c.out.Write(b) }
func (memoryConn) LocalAddr() net.Addr           { return memoryAddr }
func (memoryConn) RemoteAddr() net.Addr          { return memoryAddr }

func (c memoryConn) Close() error {
	c.in.update(func() { c.in.readerGone = true })
	c.out.update(func() { c.out.writerGone = true })
	return c.SetDeadline(time.Time{})
}

func (c memoryConn) SetDeadline(at time.Time) error {
	_ = c.SetReadDeadline(at)
	return c.SetWriteDeadline(at)
}

func (c memoryConn) SetReadDeadline(at time.Time) error {
	c.in.setDeadline(&c.in.read, at)
	return nil
}

func (c memoryConn) SetWriteDeadline(at time.Time) error {
	c.out.setDeadline(&c.out.write, at)
	return nil
}

type memoryListener struct {
	conns  chan net.Conn
	closed chan struct{}
	once   sync.Once
}

func newMemoryListener() *memoryListener {
	return &memoryListener{conns: make(chan net.Conn), closed: make(chan struct{})}
}

func (l *memoryListener) dial() (net.Conn, error) {
	up, down := newPipe(), newPipe()
	select {
	case l.conns <- memoryConn{in: up, out: down}:
		return memoryConn{in: down, out: up}, nil
	case <-l.closed:
		return nil, errRefused
	}
}

func (l *memoryListener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *memoryListener) Close() error {
	l.once.Do(func() { close(l.closed) })
	return nil
}

func (*memoryListener) Addr() net.Addr { return memoryAddr }
