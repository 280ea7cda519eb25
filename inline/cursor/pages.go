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
	return &pb.UpdateBucket{Type: &pb.UpdateBucket_Chat{Chat: &pb.UpdateBucketChat{PeerId: pb.ChatPeer(id)}}}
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

// walk hands apply, in order, every page from seq to the bucket's head. Head is the best guess at it, or 0. The last pages
// come with atHead set; they were asked for after all the others had come.
func (f *Follower) walk(ctx context.Context, bucket *pb.UpdateBucket, seq, head int64, apply func(pages []page, atHead bool) error) (err error) {
	for {
		if seq, err = f.walkWindows(ctx, bucket, seq, head, apply); err != nil {
			return err
		}
		p, err := f.fetch(ctx, bucket, seq, 0, pageSize)
		if err != nil {
			return err
		}
		if head = p.GetSeq(); p.tooLong() {
			continue
		}
		if err := apply([]page{p}, p.GetFinal()); err != nil || p.GetFinal() {
			return err
		}
		seq = p.GetSeq()
	}
}

type window struct {
	end   int64
	pages []page
	err   error
	done  chan struct{}
}

// walkWindows fetches all but the last page before head, side by side, and returns the seq that it got to.
func (f *Follower) walkWindows(ctx context.Context, bucket *pb.UpdateBucket, seq, head int64, apply func([]page, bool) error) (int64, error) {
	var fetchers sync.WaitGroup
	defer fetchers.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	var ahead []*window
	for asked := seq; ; {
		for ; len(ahead) < windowsAhead && head-asked > pageSize; asked += pageSize {
			w, start := &window{end: asked + pageSize, done: make(chan struct{})}, asked
			ahead = append(ahead, w)
			fetchers.Go(func() {
				defer close(w.done)
				w.pages, w.err = f.fetchWindow(ctx, bucket, start, w.end)
			})
		}
		if len(ahead) == 0 {
			return seq, nil
		}

		// Windows that are already here share a commit.
		var pages []page
		var w *window
		for len(ahead) > 0 && (w == nil || seq == w.end && closed(ahead[0].done)) {
			w, ahead = ahead[0], ahead[1:]
			<-w.done
			for _, p := range w.pages {
				pages, seq = append(pages, p), p.GetSeq()
			}
		}
		if err := apply(pages, false); err != nil {
			return seq, err
		}
		if seq != w.end { // it failed, or the head is lower than was thought
			return seq, w.err
		}
	}
}

func (f *Follower) fetchWindow(ctx context.Context, bucket *pb.UpdateBucket, seq, end int64) (pages []page, err error) {
	if err := f.windows.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer f.windows.Release(1)
	for final := false; !final && seq < end; {
		p, err := f.fetch(ctx, bucket, seq, end, pageSize)
		if err != nil {
			return pages, err
		}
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
