// Package pending matches answers to the calls that wait for them on one connection.
package pending

import "sync"

// Calls is safe for concurrent use, and its zero value is ready.
type Calls[ID comparable, Answer any] struct {
	waiting sync.Map // ID → chan Answer
}

// Expect gives the channel on which a call's answer comes. The caller must Forget the id in the end.
func (c *Calls[ID, Answer]) Expect(id ID) <-chan Answer {
	answer := make(chan Answer, 1)
	c.waiting.Store(id, answer)
	return answer
}

// Forget stops waiting for an answer.
func (c *Calls[ID, Answer]) Forget(id ID) { c.waiting.Delete(id) }

// Answer never blocks: it drops an answer that nobody waits for, and so any second one.
func (c *Calls[ID, Answer]) Answer(id ID, answer Answer) {
	if waiter, ok := c.waiting.LoadAndDelete(id); ok {
		waiter.(chan Answer) <- answer
	}
}
