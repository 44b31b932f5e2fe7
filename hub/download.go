package hub

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/pkg/errors"
)

// A download fills a file that takes its name only when it is whole.
type download struct {
	client  client
	address string
	entry
	unlocked bool // others may be fetching the same file, so the partial one is private

	partial *os.File
	have    int64
}

func (d *download) saveAs(ctx context.Context, path string, meter meter) (err error) {
	defer meter.close()
	partial := path + ".incomplete"
	if d.unlocked {
		partial = path + "." + rand.Text() + ".incomplete"
		defer os.Remove(partial) // No later run could find it.
	}
	if d.partial, err = os.OpenFile(partial, os.O_RDWR|os.O_CREATE, 0o666); err != nil {
		return errors.WithStack(err)
	}
	defer d.partial.Close()
	if d.have, err = d.partial.Seek(0, io.SeekEnd); err != nil {
		return errors.WithStack(err)
	}
	resumed := d.have > 0
	if err := d.fill(ctx, meter); err != nil {
		return err
	}
	err = d.verify()
	if err != nil && resumed { // the fault may lie in what an earlier run left
		d.have = 0
		if err := d.fill(ctx, meter); err != nil {
			return err
		}
		err = d.verify()
	}
	if err = cmp.Or(err, d.partial.Sync(), d.partial.Close()); err != nil {
		_ = os.Remove(d.partial.Name()) // the first fault is the one to tell
		return errors.WithStack(err)
	}
	return errors.WithStack(os.Rename(d.partial.Name(), path))
}

func (d *download) fill(ctx context.Context, meter meter) error {
	most := d.have
	return retry(ctx, func() (gained bool, err error) {
		if d.size < 0 || d.have < d.size {
			err = d.receive(ctx, meter)
		}
		gained, most = d.have > most, max(most, d.have)
		return gained, err
	})
}

// receive asks for the rest of the file, and stores as much as comes.
func (d *download) receive(ctx context.Context, meter meter) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stall := time.AfterFunc(d.client.stallTimeout, func() {
		cancel(errors.Errorf("nothing came for %v, which is HF_HUB_DOWNLOAD_TIMEOUT", d.client.stallTimeout))
	})
	defer stall.Stop()
	body, err := d.request(ctx)
	if err != nil {
		return err
	}
	defer body.Close()
	if err := d.partial.Truncate(d.have); err != nil {
		return errors.WithStack(err)
	}
	buffer := make([]byte, 1<<18)
	for d.size < 0 || d.have <= d.size {
		stall.Reset(d.client.stallTimeout)
		n, readErr := body.Read(buffer)
		if _, err := d.partial.WriteAt(buffer[:n], d.have); err != nil {
			return errors.WithStack(err)
		}
		d.have += int64(n)
		meter.show(d.have)
		if readErr == io.EOF {
			if d.have >= d.size {
				break
			}
			readErr = io.ErrUnexpectedEOF
		}
		if readErr != nil {
			return &url.Error{Op: "Get", URL: d.address, Err: readErr}
		}
	}
	return nil
}

// request returns the bytes from d.have on, and sets that to 0 if the server sends the whole file.
func (d *download) request(ctx context.Context) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, d.address, nil)
	if err != nil {
		return nil, errors.WithStack(err)
	}
	if d.have > 0 && d.size >= 0 {
		request.Header.Set("Range", fmt.Sprintf("bytes=%d-", d.have))
	}
	response, err := (&http.Client{Transport: d.client}).Do(request)
	if err != nil {
		return nil, errors.WithStack(err)
	}
	switch {
	case response.StatusCode == http.StatusOK:
		d.have = 0
	case response.StatusCode != http.StatusPartialContent,
		!strings.HasPrefix(response.Header.Get("Content-Range"), fmt.Sprintf("bytes %d-", d.have)):
		response.Body.Close()
		return nil, refusalOf(response)
	}
	return response.Body, nil
}

// verify checks the size, and the content of a large file, whose ETag is its SHA-256.
func (d *download) verify() error {
	if d.size >= 0 && d.have != d.size {
		return errors.Errorf("%d bytes came, and the hub announced %d", d.have, d.size)
	}
	if sum, err := hex.DecodeString(d.etag); err != nil || len(sum) != sha256.Size {
		return nil
	}
	hash := sha256.New()
	if _, err := io.Copy(hash, io.NewSectionReader(d.partial, 0, d.have)); err != nil {
		return err
	}
	if got := hex.EncodeToString(hash.Sum(nil)); !strings.EqualFold(got, d.etag) {
		return errors.Errorf("the download is damaged: its SHA-256 is %s, and the hub announced %s", got, d.etag)
	}
	return nil
}
