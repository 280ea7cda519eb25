package control

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
)

// Operation answers one kind of request. Its input and its result travel as JSON.
type Operation func(ctx context.Context, input json.RawMessage) (any, error)

type outcome[T any] struct {
	Result T      `json:"result"`
	Error  string `json:"error,omitempty"`
}

func (op Operation) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var answer outcome[any]
	input, err := io.ReadAll(r.Body)
	if err == nil {
		answer.Result, err = op(r.Context(), input)
	}
	if err != nil && r.Context().Err() != nil {
		panic(http.ErrAbortHandler) // the caller learns of a stop in one way, whether it was orderly or not
	} else if err != nil {
		answer.Error = err.Error()
	}
	_ = json.NewEncoder(w).Encode(answer) // the caller has gone
}

// Call runs one of the daemon's operations.
func Call[Out any](ctx context.Context, c *Client, name string, input any) (Out, error) {
	var answer outcome[Out]
	err := c.do(ctx, http.MethodPost, "/do/"+name, input, func(body io.Reader) error { return json.NewDecoder(body).Decode(&answer) })
	if err == nil && answer.Error != "" {
		err = errors.New(answer.Error)
	}
	return answer.Result, err
}
