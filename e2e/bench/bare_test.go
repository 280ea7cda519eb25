//go:build e2e

package bench

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"time"

	bolt "go.etcd.io/bbolt"

	"inline-bridge/inline/client"
	"inline-bridge/internal/lanes"
	pb "inline-bridge/proto"
)

// bareClient has the bridge's socket and nothing else. It runs in the benchmark's own process.
type bareClient struct {
	*client.Client
	stop   func()
	onPush func([]*pb.Update)
}

func (*bareClient) Connected(*pb.User) error    { return nil }
func (c *bareClient) Push(updates []*pb.Update) { c.onPush(updates) }

func (w *world) connect(onPush func([]*pb.Update), helpers ...func(context.Context)) *bareClient {
	ctx, cancel := context.WithCancel(w.b.Context())
	var running sync.WaitGroup
	c := &bareClient{
		Client: client.New(client.Options{BaseURL: w.URL(), Token: w.Bot.Token, Log: slog.New(slog.DiscardHandler)}),
		stop:   func() { cancel(); running.Wait() }, onPush: onPush,
	}
	running.Go(func() { _ = c.Run(ctx, c) })
	for _, helper := range helpers {
		running.Go(func() { helper(ctx) })
	}
	return c
}

// pageThrough times a client that logs in and then asks for one page at a time in each chat, storing nothing.
func (w *world) pageThrough(from map[int64]int64) time.Duration {
	began, ctx := time.Now(), w.b.Context()
	c := w.connect(func([]*pb.Update) {})
	defer c.stop()
	_, err := c.Call(ctx, &pb.GetUpdatesStateInput{Date: 1}) // it too has to learn which chats have news
	w.check(err)
	var pagers sync.WaitGroup
	for chat, seq := range from {
		pagers.Go(func() {
			for head := w.Head(chat); seq < head; {
				result, err := c.Call(ctx, &pb.GetUpdatesInput{Bucket: pb.ChatBucket(pb.ChatPeer(chat)), StartSeq: seq, SeqEnd: seq + 1000})
				if err != nil {
					w.b.Error(err)
					return
				}
				seq = result.GetGetUpdates().GetSeq()
			}
		})
	}
	pagers.Wait()
	return time.Since(began)
}

// bareEcho answers each message after a call of commit, one at a time in each chat.
func (w *world) bareEcho(commit func()) (c *bareClient) {
	var mu sync.Mutex
	unanswered := map[int64][]*pb.Message{}
	chats := lanes.New(1000, func(ctx context.Context, chat int64) time.Duration {
		mu.Lock()
		messages := unanswered[chat]
		delete(unanswered, chat)
		mu.Unlock()
		for _, m := range messages {
			commit()
			_, _ = c.Call(ctx, &pb.SendMessageInput{PeerId: pb.ChatPeer(chat), Message: m.Message}) // the caller counts the answers
		}
		return 0
	})
	c = w.connect(func(updates []*pb.Update) {
		mu.Lock()
		defer mu.Unlock()
		for _, u := range updates {
			if m := u.GetNewMessage().GetMessage(); m != nil && !m.GetOut() {
				unanswered[m.GetChatId()] = append(unanswered[m.GetChatId()], m)
				chats.Wake(m.GetChatId())
			}
		}
	}, chats.Run)
	w.check(w.WaitOnline(w.b.Context(), w.Bot))
	return c
}

// committer gives a function that makes a bare bbolt commit of one small record, on the daemon's disk.
func (w *world) committer() func() {
	path := filepath.Join(w.Home.Dir, "floor.db")
	db, err := bolt.Open(path, 0o600, nil)
	w.check(err)
	w.b.Cleanup(func() { _, _ = db.Close(), os.Remove(path) })
	return func() {
		if err := db.Update(func(tx *bolt.Tx) error {
			bucket, err := tx.CreateBucketIfNotExists([]byte("b"))
			if err != nil {
				return err
			}
			return bucket.Put([]byte("k"), []byte(chatter))
		}); err != nil {
			w.b.Error(err)
		}
	}
}
