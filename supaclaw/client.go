// Package supaclaw keeps conversations and memories in a supaclaw database, over Supabase's REST API.
package supaclaw

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"

	"inline-bridge/internal/config"
)

const (
	requestTimeout = 2 * time.Minute // a model may take that long over a summary
	restTimeout    = 30 * time.Second
	maxAnswer      = 64 << 20
	channel        = "inline"
)

// Client talks to one supaclaw database, and to the models that go with it.
type Client struct {
	settings *config.Supaclaw
	http     http.Client

	mu     sync.Mutex
	schema *Schema // once it has been probed
}

// NewClient makes no request.
func NewClient(settings *config.Supaclaw) *Client {
	return &Client{settings: settings, http: http.Client{
		Timeout: requestTimeout,
		// Go would pass the apikey header on to wherever a redirect points.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

// Error is a refusal by Supabase or a model. It leaves out the details, which can quote the row or the key.
type Error struct {
	Service string
	Status  int
	Code    string // Postgres's or PostgREST's
	Message string
}

func (e *Error) Error() string {
	return strings.TrimSpace(fmt.Sprintf("%s answered %d %s %s", e.Service, e.Status, e.Code, e.Message))
}

// The codes that are told apart.
const (
	uniqueViolation     = "23505"
	foreignKeyViolation = "23503"
	noPrivilege         = "42501"
)

func hasCode(err error, codes ...string) bool {
	e, ok := errors.AsType[*Error](err)
	for _, code := range codes {
		if ok && strings.HasPrefix(e.Code, code) {
			return true
		}
	}
	return false
}

// aboutTheData reports that this very row or text is refused, so that neither waiting nor the operator's fix of the
// database would help, and the work behind it should go on. The code comes first: 400 also means a missing column.
func aboutTheData(err error) bool {
	e, ok := errors.AsType[*Error](err)
	switch {
	case !ok, hasCode(err, "42", "PGRST", "25", "08", "53", "57", "40"):
		return false
	case hasCode(err, "22", "23", "54", "P0"), strings.Contains(e.Message, "violates check constraint"):
		return true
	}
	return e.Status == http.StatusRequestEntityTooLarge
}

// rest makes one request of PostgREST. A JWT key also goes in Authorization, where the newer kind is refused.
func (c *Client) rest(ctx context.Context, method, path string, query url.Values, prefer string, in, out any) error {
	ctx, cancel := context.WithTimeout(ctx, restTimeout)
	defer cancel()
	key := string(c.settings.Key)
	header := http.Header{"Apikey": {key}}
	if strings.Count(key, ".") == 2 {
		header.Set("Authorization", "Bearer "+key)
	}
	if prefer != "" {
		header.Set("Prefer", prefer)
	}
	return c.do(ctx, "Supabase", method, c.settings.URL+"/rest/v1/"+path+"?"+query.Encode(), header, in, out)
}

// insert adds the rows that are not there yet, so that a lost response does no harm.
func (c *Client) insert(ctx context.Context, table string, rows any) error {
	return c.rest(ctx, http.MethodPost, table, url.Values{"on_conflict": {"id"}}, "resolution=ignore-duplicates,return=minimal", rows, nil)
}

func (c *Client) do(ctx context.Context, service, method, address string, header http.Header, in, out any) error {
	var body bytes.Buffer
	if in != nil {
		if err := json.NewEncoder(&body).Encode(in); err != nil {
			return err
		}
		header.Set("Content-Type", "application/json")
	}
	request, err := http.NewRequestWithContext(ctx, method, address, &body)
	if err != nil {
		return fmt.Errorf("%s: its URL is unusable", service)
	}
	request.Header = header
	response, err := c.http.Do(request)
	if withURL, ok := errors.AsType[*url.Error](err); ok { // a search has people's words in it
		return fmt.Errorf("%s: %w", service, withURL.Err)
	} else if err != nil {
		return err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(io.LimitReader(response.Body, maxAnswer))
	switch {
	case err != nil:
		return fmt.Errorf("%s: %w", service, err)
	case response.StatusCode >= http.StatusMultipleChoices:
		return c.refusal(service, response.StatusCode, answer)
	case out == nil && len(answer) > 0 && !json.Valid(answer), out != nil && json.Unmarshal(answer, out) != nil:
		return fmt.Errorf("%s answered %d with something other than its API would; check its URL", service, response.StatusCode)
	}
	return nil
}

func (c *Client) refusal(service string, status int, answer []byte) *Error {
	e := &Error{Service: service, Status: status}
	var body struct{ Code, Message string }
	if service == "Supabase" && json.Unmarshal(answer, &body) == nil {
		e.Code = body.Code
		// These may quote a value or a search. Only what they say of dimensions is needed.
		if hasCode(e, "22", "P0", "42601", "PGRST1") {
			e.Message = dimensionsWanted.FindString(body.Message)
		} else {
			e.Message = fmt.Sprintf("%.200s", strings.ReplaceAll(body.Message, string(c.settings.Key), "[redacted]"))
		}
	}
	return e
}

// idOf derives a row's id, so that the same thing gets the same one after any crash.
func (c *Client) idOf(kind, key string) string {
	return uuid.NewSHA1(uuid.NameSpaceURL, fmt.Appendf(nil, "inline-bridge:%q:%s:%s", c.settings.AgentID, kind, key)).String()
}

// storable replaces what Postgres refuses in text and in jsonb.
func storable(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
}

// oneOf is PostgREST's filter for any of the values, each quoted so that it stays a value.
func oneOf(values []string) string {
	quoted := make([]string, len(values))
	for i, value := range values {
		quoted[i] = `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(value) + `"`
	}
	return "in.(" + strings.Join(quoted, ",") + ")"
}
