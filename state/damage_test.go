package state

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
)

var flips = flag.Int("flips", 600, "how many damaged copies of a state file to try")

// churn adds and removes records of many sizes, so that pages split, merge, overflow and fall free.
func churn(s *Store, random *rand.Rand) error {
	return s.Update(func(tx *Tx) {
		for _, in := range slices.Collect(tx.Inbox()) {
			if random.IntN(4) == 0 {
				tx.RemoveInbound(&in)
			}
		}
		for range random.IntN(30) {
			chat := 1 + random.Int64N(5)
			tx.AddInbound(&Inbound{Chat: chat, Undecided: chat == 1, Body: strings.Repeat("x", 1<<random.IntN(13))})
			tx.PutChat(Chat{ID: chat, Seq: int64(tx.LastID())})
			tx.Offer(fmt.Sprint(tx.LastID()))
		}
	})
}

func dump(t *testing.T, s *Store) (all []byte) {
	must(t, s.View(func(tx *Tx) {
		for _, name := range buckets {
			all = fmt.Append(all, name, tx.bucket(name).Sequence())
			for k := range tx.entries(name, nil, nil) {
				all = append(append(all, k...), tx.bucket(name).Get(k)...)
			}
		}
	}))
	return all
}

func TestSoundFilesAlwaysReopen(t *testing.T) {
	s, random := fresh(t), rand.New(rand.NewPCG(1, 1))
	for range 200 {
		must(t, errors.Join(churn(s, random), s.Close()))
		s = open(t, s.path, Options{NoSync: true})
	}
	var copied bytes.Buffer
	_, err := s.WriteTo(&copied)
	must(t, errors.Join(err, os.WriteFile(s.path+".copy", copied.Bytes(), 0o600)))
	if !bytes.Equal(dump(t, s), dump(t, open(t, s.path+".copy", Options{}))) {
		t.Error("the copy differs")
	}
}

func TestDamageIsRefusedOrHarmless(t *testing.T) {
	s, random := fresh(t), rand.New(rand.NewPCG(2, 2))
	for range 10 {
		must(t, churn(s, random))
	}
	want, pageSize := dump(t, s), s.db.Info().PageSize
	must(t, s.Close())
	sound, err := os.ReadFile(s.path)
	must(t, err)

	refused := func(name string, data []byte) bool {
		must(t, os.WriteFile(s.path, data, 0o600))
		s, err := Open(s.path, Options{NoSync: true})
		if err != nil {
			if !errors.Is(err, ErrDamaged) && !errors.Is(err, ErrForeign) {
				t.Errorf("%s: %v", name, err)
			}
			return true
		}
		if !bytes.Equal(dump(t, s), want) {
			t.Errorf("%s: opened with other contents", name)
		}
		if err := errors.Join(churn(s, random), s.Close()); err != nil {
			t.Errorf("%s: failed only later: %v", name, err)
		}
		return false
	}
	for name, data := range map[string][]byte{
		"empty": nil, "text": []byte("hello"), "garbage": bytes.Repeat([]byte("junk"), 9000), "zeros": make([]byte, len(sound)),
		"one page": sound[:pageSize], "half": sound[:len(sound)/2],
	} {
		if !refused(name, data) {
			t.Errorf("%s: opened", name)
		}
	}
	for i := range *flips {
		reach := []int{16, 80, 400, pageSize}[i%4] // a page's structure lies at its start
		at, data := random.IntN(len(sound)/pageSize)*pageSize+random.IntN(reach), bytes.Clone(sound)
		data[at] ^= byte(1 + random.IntN(255))
		refused(fmt.Sprintf("byte %d as %#x", at, data[at]), data)
	}
}

func BenchmarkOpen(b *testing.B) {
	s := fresh(b)
	must(b, s.Update(func(tx *Tx) {
		for i := range int64(200_000) {
			tx.PutTaken(i/200, i%200, Taken{Date: i})
		}
	}))
	for b.Loop() {
		must(b, s.Close())
		s = open(b, s.path, Options{})
	}
}
