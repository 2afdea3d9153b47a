package server

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"time"
)

// What a slow or silent client is allowed.
const (
	headerWithin = 10 * time.Second
	writeWithin  = 30 * time.Second
	idleWithin   = 2 * time.Minute
	headerBytes  = 64 << 10
)

// Listener is a bound address.
type Listener struct {
	net.Listener
	tls *tls.Config
}

// Listen binds an address, with TLS if files are named.
func Listen(address, certFile, keyFile string) (*Listener, error) {
	l := &Listener{}
	if certFile != "" {
		cert, err := tls.LoadX509KeyPair(certFile, keyFile)
		if err != nil {
			return nil, err
		}
		l.tls = &tls.Config{Certificates: []tls.Certificate{cert}}
	}
	var err error
	l.Listener, err = net.Listen("tcp", address)
	return l, err
}

// URL is where this host reaches the server.
func (l *Listener) URL() string {
	address := *l.Addr().(*net.TCPAddr)
	if address.IP.IsUnspecified() {
		address.IP = net.IPv4(127, 0, 0, 1)
	}
	if l.tls != nil {
		return "https://" + address.String()
	}
	return "http://" + address.String()
}

// Exposed reports whether tokens would cross a network in the clear.
func (l *Listener) Exposed() bool { return l.tls == nil && !l.Addr().(*net.TCPAddr).IP.IsLoopback() }

// Serve answers requests until ctx ends. It then takes no more, and gives those
// under way as long as drain.
func (l *Listener) Serve(ctx context.Context, handler http.Handler, drain time.Duration, log *slog.Logger) error {
	s := &http.Server{
		Handler: logged(handler, log), TLSConfig: l.tls, ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelWarn),
		ReadHeaderTimeout: headerWithin, IdleTimeout: idleWithin, MaxHeaderBytes: headerBytes,
	}
	failed := make(chan error, 1)
	go func() {
		if l.tls != nil {
			failed <- s.ServeTLS(l, "", "")
		} else {
			failed <- s.Serve(l)
		}
	}()
	select {
	case err := <-failed:
		return errors.Join(err, s.Close())
	case <-ctx.Done():
	}
	patience, cancel := context.WithTimeout(context.WithoutCancel(ctx), drain)
	defer cancel()
	if s.Shutdown(patience) != nil {
		return s.Close()
	}
	return nil
}

// logged logs a request's path and never its query, which may hold a subject or a link's code.
func logged(next http.Handler, log *slog.Logger) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		began, out := time.Now(), &deadlineWriter{ResponseWriter: w, status: http.StatusOK}
		w.Header().Set("X-Content-Type-Options", "nosniff")
		if r.ContentLength != 0 { // A refused request's body is read too, and must not be waited for forever.
			_ = http.NewResponseController(w).SetReadDeadline(began.Add(writeWithin))
		}
		next.ServeHTTP(out, r)
		level := slog.LevelDebug
		if out.status == http.StatusUnauthorized || out.status == http.StatusForbidden {
			level = slog.LevelInfo
		}
		log.Log(r.Context(), level, "request", "method", r.Method, "path", r.URL.Path, "status", out.status, "from", r.RemoteAddr, "ms", time.Since(began).Milliseconds())
	})
}

// deadlineWriter gives each write its own deadline, so that a stream may last for days and
// a client that stops reading is dropped.
type deadlineWriter struct {
	http.ResponseWriter
	status int
}

func (a *deadlineWriter) WriteHeader(status int) {
	a.status = status
	a.ResponseWriter.WriteHeader(status)
}

func (a *deadlineWriter) Write(data []byte) (int, error) {
	_ = http.NewResponseController(a.ResponseWriter).SetWriteDeadline(time.Now().Add(writeWithin))
	return a.ResponseWriter.Write(data)
}

func (a *deadlineWriter) Unwrap() http.ResponseWriter { return a.ResponseWriter }
