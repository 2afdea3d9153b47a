package cli

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/pawl/pawl/internal/serve/server"
	"github.com/pawl/pawl/internal/serve/standin"
)

const standInAddress = "127.0.0.1:8090"

// serveStandIns serves the payables example's ERP and payment service until it is stopped.
func (a *application) serveStandIns(ctx context.Context, address string) error {
	listener, err := server.Listen(address, "", "")
	if err != nil {
		return usagef("the stand-ins can't start: %w; name another address with --listen", err)
	}
	url := "http://" + listener.Addr().String()
	if a.json {
		a.out.json(map[string]string{"url": url})
	} else {
		a.out.line("A stand-in ERP and payment service is up. Its books, at " + url + "/books, are lost when it stops.")
		a.out.linef("  export ERP_URL=%s PAYMENTS_URL=%[1]s CLIENT_ID=%s CLIENT_SECRET=%s", url, standin.ClientID, standin.ClientSecret)
	}
	web := &http.Server{Handler: standin.New(standin.SampleOrders()), ReadHeaderTimeout: time.Minute}
	defer context.AfterFunc(ctx, func() { _ = web.Close() })()
	if err := web.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
