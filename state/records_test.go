package state

import (
	"encoding/json"
	"flag"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

// Records are written by one JSON library and read by another, straight from the mapped file.
func TestARecordComesBackAsItWas(t *testing.T) {
	if seed := flag.Lookup("rapid.seed"); seed.Value.String() == "0" {
		must(t, seed.Value.Set("1"))
	}
	s := fresh(t)
	rapid.Check(t, func(t *rapid.T) {
		text, number := rapid.String().Draw(t, "text"), rapid.Int64Min(1).Draw(t, "number")
		entities, _ := json.Marshal([]string{text})
		want := Parked{
			ID: 1, Reason: text, Inbound: &Inbound{Chat: number, Body: text, Parts: []Part{{-number, text}}, Rules: rapid.Uint64().Draw(t, "rules")},
			Outbound: []Outbound{{To: Address{User: number}, Text: text, Entities: entities, Forward: &Forward{From: Address{Chat: number}}}},
		}
		var sealed []byte
		err := s.Update(func(tx *Tx) {
			tx.PutParked(want)
			sealed = slices.Clone(tx.bucket(parkedBucket).Get(key(1)))
		})
		got, _ := decode[Parked](&Tx{}, parkedBucket, sealed)
		clear(sealed) // as when its page is used again
		if diff := cmp.Diff(want, got); diff != "" || err != nil {
			t.Fatal(diff, err)
		}
	})
}

func TestAFileThatIsUnmappedStillReads(t *testing.T) {
	s, body := fresh(t), strings.Repeat("x", 1<<20)
	const records = 2 * mappedFreely >> 20
	for range records {
		s.unmapped.Store(0)
		must(t, s.Update(func(tx *Tx) { tx.AddInbound(&Inbound{Chat: 1, Body: body}) }))
	}
	if s.unmapped.Load() == 0 {
		t.Error("it was not unmapped")
	}
	must(t, s.View(func(tx *Tx) {
		if all := slices.Collect(tx.Inbox()); len(all) != records || slices.ContainsFunc(all, func(in Inbound) bool { return in.Body != body }) {
			t.Errorf("%d records, or changed ones", len(all))
		}
	}))
}
