package send

import (
	"slices"

	"inline-bridge/state"
)

const receiptsKept = 1000

// Receipt says which messages a reply became.
type Receipt struct {
	To    state.Address
	IDs   []int64
	whole bool
}

// Receipt reports on one of the latest replies since New, once its last part is posted.
func (s *Sender) Receipt(key string) (Receipt, bool) {
	r, _ := s.receipts.Peek(key)
	return r, r.whole
}

func (s *Sender) keepReceipt(out *state.Outbound) {
	r, _ := s.receipts.Peek(out.Key)
	s.receipts.Add(out.Key, Receipt{To: out.To, IDs: append(slices.Clip(r.IDs), out.Posted), whole: out.Part >= out.Parts-1})
}
