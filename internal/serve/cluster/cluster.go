// Package cluster has Temporal schedule runs across hosts.
//
// Temporal holds no truth: a workflow knows its run's id, and how long to sleep.
// Whatever it misses or loses, workers find in the store.
package cluster

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"time"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"

	"github.com/pawl/pawl/internal/journal"
)

// APIKeyVariable holds Temporal's API key, if one is needed.
const APIKeyVariable = "TEMPORAL_API_KEY"

const signalWithin = 10 * time.Second

// Settings say where Temporal is.
type Settings struct {
	Address, Namespace string
	// Queue is the task queue. All its workers must share one store.
	Queue string
	// TLS is implied by an API key, and by any of the files.
	TLS               bool
	CAFile            string
	CertFile, KeyFile string
	ServerName        string
	APIKey            string
}

// Client is a connection to Temporal, which is made when it is needed.
type Client struct {
	temporal client.Client
	queue    string
	log      *slog.Logger
}

// Dial reads the files that the settings name, and sends nothing.
func Dial(s Settings, logger *slog.Logger) (*Client, error) {
	if _, _, err := net.SplitHostPort(s.Address); err != nil {
		return nil, errors.New("write Temporal's address as HOST:PORT")
	} else if s.Namespace == "" || s.Queue == "" {
		return nil, errors.New("a namespace or a task queue can't be empty")
	}
	config, err := s.tls()
	if err != nil {
		return nil, err
	}
	o := client.Options{
		HostPort: s.Address, Namespace: s.Namespace, ConnectionOptions: client.ConnectionOptions{TLS: config},
		Logger: log.NewStructuredLogger(slog.New(quietHandler{logger.Handler()}).With("from", "temporal")),
	}
	if s.APIKey != "" {
		o.Credentials = client.NewAPIKeyStaticCredentials(s.APIKey)
	}
	temporal, err := client.NewLazyClient(o)
	return &Client{temporal, s.Queue, logger}, err
}

func (s Settings) tls() (*tls.Config, error) {
	if !s.TLS && s.APIKey+s.CAFile+s.CertFile+s.ServerName == "" {
		return nil, nil
	}
	config := &tls.Config{ServerName: s.ServerName}
	if s.CAFile != "" {
		pem, err := os.ReadFile(s.CAFile)
		config.RootCAs = x509.NewCertPool()
		if err != nil {
			return nil, err
		} else if !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("%s holds no PEM certificate", s.CAFile)
		}
	}
	if s.CertFile != "" {
		cert, err := tls.LoadX509KeyPair(s.CertFile, s.KeyFile)
		if err != nil {
			return nil, err
		}
		config.Certificates = []tls.Certificate{cert}
	}
	return config, nil
}

// Close ends the connection.
func (c *Client) Close() { c.temporal.Close() }

// signal wakes a run's workflow, and starts it if it does not exist.
func (c *Client) signal(ctx context.Context, id journal.RunID) error {
	ctx, cancel := context.WithTimeout(ctx, signalWithin)
	defer cancel()
	_, err := c.temporal.SignalWithStartWorkflow(ctx, c.queue+"/"+string(id), wakeSignal, nil, client.StartWorkflowOptions{TaskQueue: c.queue}, workflowName, id)
	return err
}

// quietHandler drops the SDK's routine log messages, unless debugging is on. Those include
// each activity that asks to be tried again, whose cause pawl has logged already.
type quietHandler struct{ slog.Handler }

func (q quietHandler) Handle(ctx context.Context, r slog.Record) error {
	if (r.Level < slog.LevelWarn || r.Message == "Activity error.") && !q.Enabled(ctx, slog.LevelDebug) {
		return nil
	}
	return q.Handler.Handle(ctx, r)
}

func (q quietHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return quietHandler{q.Handler.WithAttrs(attrs)}
}
