package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"
)

const (
	maxRedirects    = 5
	downloadSilence = time.Minute
)

// Download opens a file by its signed URL, which needs no token and appears in no error. Reading fails past limit bytes.
func (c *Client) Download(ctx context.Context, link string, limit int64) (io.ReadCloser, error) {
	ctx, cancel := context.WithCancel(ctx)
	body := &download{cancel: cancel, silence: time.AfterFunc(downloadSilence, cancel)}
	response, err := c.fetch(ctx, link) //nolint:bodyclose // the caller closes it
	if err != nil {
		_ = body.Close()
		if withURL, ok := errors.AsType[*url.Error](err); ok {
			err = withURL.Err
		}
		return nil, fmt.Errorf("download: %w", err)
	}
	body.ReadCloser = http.MaxBytesReader(nil, response.Body, limit)
	if response.StatusCode != http.StatusOK {
		_ = body.Close()
		return nil, fmt.Errorf("download: HTTP %d", response.StatusCode)
	}
	return body, nil
}

func (c *Client) fetch(ctx context.Context, link string) (*http.Response, error) {
	base, err := url.Parse(c.opts.BaseURL)
	if err != nil {
		return nil, err
	}
	allowed := func(request *http.Request, via []*http.Request) error {
		// Plain http is for a server on loopback and the store beside it.
		if to := request.URL; to.Scheme != "https" && (base.Scheme != "http" || to.Hostname() != base.Hostname()) || len(via) > maxRedirects {
			return errors.New("the file's link is not https, or redirects too often")
		}
		return nil
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, link, nil)
	if err != nil {
		return nil, err
	}
	if err := allowed(request, nil); err != nil {
		return nil, err
	}
	client := *c.opts.HTTP
	client.CheckRedirect = allowed
	return client.Do(request)
}

// download gives up on a transfer that stalls, however long a moving one takes.
type download struct {
	io.ReadCloser
	cancel  context.CancelFunc
	silence *time.Timer
}

func (d *download) Read(p []byte) (int, error) {
	d.silence.Reset(downloadSilence)
	return d.ReadCloser.Read(p)
}

func (d *download) Close() error {
	d.silence.Stop()
	defer d.cancel()
	if d.ReadCloser == nil {
		return nil
	}
	return d.ReadCloser.Close()
}
