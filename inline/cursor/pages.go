package cursor

import (
	"context"
	"fmt"
	"sync"

	pb "inline-bridge/proto"
)

const (
	pageSize     = 50 // the most that the server puts in a page
	windowsAhead = 16 // of one bucket
)

var userBucket = &pb.UpdateBucket{Type: &pb.UpdateBucket_User{User: &pb.UpdateBucketUser{}}}

func chatBucket(id int64) *pb.UpdateBucket {
	return pb.ChatBucket(pb.ChatPeer(id))
}

// page covers the seqs after start, up to its Seq.
type page struct {
	*pb.GetUpdatesResult
	start int64
}

func (p page) tooLong() bool { return p.GetResultType() == pb.GetUpdatesResult_RESULT_TYPE_TOO_LONG }

// fetch asks for what follows start, up to end if that is set. More than limit gives TOO_LONG and the head instead.
func (f *Follower) fetch(ctx context.Context, bucket *pb.UpdateBucket, start, end int64, limit int32) (page, error) {
	result, err := f.Server.Call(ctx, &pb.GetUpdatesInput{Bucket: bucket, StartSeq: start, SeqEnd: end, TotalLimit: limit})
	if err != nil {
		return page{}, err
	}
	p := page{result.GetGetUpdates(), start}
	f.Sink.Meet(p.GetSidecars().GetUsers())
	if p.GetSeq() == 0 && len(p.GetUpdates()) == 0 && p.GetFinal() {
		p.Seq = start
	}
	return p, p.validate(end, limit)
}

// validate refuses a page that would move a cursor wrongly, or never.
func (p page) validate(end int64, limit int32) error {
	last := p.start
	for _, u := range p.GetUpdates() {
		if int64(u.GetSeq()) <= last {
			return fmt.Errorf("the page after seq %d is out of order", p.start)
		}
		last = int64(u.GetSeq())
	}
	switch {
	case p.GetSeq() < last, end != 0 && p.GetSeq() > end:
		return fmt.Errorf("the page after seq %d claims to end at %d", p.start, p.GetSeq())
	case p.tooLong() && (end != 0 || p.GetSeq()-p.start <= int64(limit)):
		return fmt.Errorf("the server calls the page after seq %d too long, and it is not", p.start)
	case p.GetSeq() == p.start && !p.GetFinal():
		return fmt.Errorf("the page after seq %d goes nowhere", p.start)
	}
	return nil
}

func (f *Follower) probeHead(ctx context.Context, bucket *pb.UpdateBucket) (int64, error) {
	p, err := f.fetch(ctx, bucket, 0, 0, 1)
	return p.GetSeq(), err
}

// walker reads one bucket from seq to its head.
type walker struct {
	*Follower
	bucket *pb.UpdateBucket
	// apply gets every page in order. The last comes with atHead set, and was asked for after all the others had come.
	apply func(pages []page, atHead bool) error

	seq  int64
	head int64 // as a push or a hint has it, or 0
	sure int64 // the head as a page has told it
}

func (w *walker) walk(ctx context.Context) error {
	for {
		if err := w.walkWindows(ctx); err != nil {
			return err
		}
		p, err := w.fetch(ctx, w.bucket, w.seq, 0, pageSize)
		if err != nil {
			return err
		}
		if p.tooLong() {
			w.head, w.sure = p.GetSeq(), p.GetSeq()
			continue
		}
		p.stretch(w.sure)
		// Either the head was never that high, or the last updates are pruned.
		short := p.GetFinal() && p.GetSeq() < w.head
		atHead := p.GetFinal() && !short
		w.seq = p.GetSeq()
		if err := w.apply([]page{p}, atHead); err != nil || atHead {
			return err
		}
		if short {
			if w.sure, err = w.probeHead(ctx, w.bucket); err != nil {
				return err
			}
			w.head = w.sure
		}
	}
}

// stretch makes a final page cover seqs that are known to exist. A server that has pruned them ends it early, for ever.
func (p page) stretch(to int64) {
	if p.GetFinal() {
		p.Seq = max(p.GetSeq(), to)
	}
}

type window struct {
	end   int64
	pages []page
	err   error
	done  chan struct{}
}

// walkWindows fetches all but the last page before the head, side by side.
func (w *walker) walkWindows(ctx context.Context) error {
	var fetchers sync.WaitGroup
	defer fetchers.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	// A walk may always hold one window. For each further one it borrows a place until that is applied, so that pages
	// which wait for their turn cannot pile up.
	var ahead []*window
	borrowed := 0
	defer func() { w.windows.Release(int64(borrowed)) }()
	for asked := w.seq; ; {
		spare := max(borrowed-max(len(ahead)-1, 0), 0)
		w.windows.Release(int64(spare))
		for borrowed -= spare; len(ahead) < windowsAhead && w.head-asked > pageSize; asked += pageSize {
			if len(ahead) > 0 {
				if !w.windows.TryAcquire(1) {
					break
				}
				borrowed++
			}
			next, start := &window{end: asked + pageSize, done: make(chan struct{})}, asked
			ahead = append(ahead, next)
			fetchers.Go(func() {
				defer close(next.done)
				next.pages, next.err = w.fetchWindow(ctx, start, next.end)
			})
		}
		if len(ahead) == 0 {
			return nil
		}

		// Windows that are already here share a commit.
		var pages []page
		var last *window
		for len(ahead) > 0 && (last == nil || w.seq == last.end && closed(ahead[0].done)) {
			last, ahead = ahead[0], ahead[1:]
			<-last.done
			for _, p := range last.pages {
				pages, w.seq = append(pages, p), p.GetSeq()
			}
		}
		if err := w.apply(pages, false); err != nil {
			return err
		}
		if w.seq != last.end { // it failed, or the head is lower than was thought
			return last.err
		}
	}
}

func (w *walker) fetchWindow(ctx context.Context, seq, end int64) (pages []page, err error) {
	for final := false; !final && seq < end; {
		p, err := w.fetch(ctx, w.bucket, seq, end, pageSize)
		if err != nil {
			return pages, err
		}
		p.stretch(min(w.sure, end))
		pages, seq, final = append(pages, p), p.GetSeq(), p.GetFinal()
	}
	return pages, nil
}

func closed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
