package cluster

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/testsuite"
	"go.temporal.io/sdk/workflow"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"

	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/runner"
	"github.com/pawl/pawl/internal/testing/must"
	"github.com/pawl/pawl/internal/testing/sim/memstore"
)

var silent = slog.New(slog.DiscardHandler)

func TestALongRunContinuesAsNew(t *testing.T) {
	var suite testsuite.WorkflowTestSuite
	suite.SetLogger(log.NewStructuredLogger(silent))
	env := suite.NewTestWorkflowEnvironment()
	var drives []time.Duration
	began := env.Now()
	env.RegisterActivityWithOptions(func(context.Context, journal.RunID) (driveResult, error) {
		drives = append(drives, env.Now().Sub(began).Round(time.Minute))
		return driveResult{Sleep: time.Hour}, nil
	}, activity.RegisterOptions{Name: activityName})
	env.RegisterDelayedCallback(func() { env.SignalWorkflow(wakeSignal, nil) }, 90*time.Minute)
	env.RegisterWorkflowWithOptions(schedule, workflow.RegisterOptions{Name: workflowName})
	env.ExecuteWorkflow(workflowName, "r")
	if err := env.GetWorkflowError(); !workflow.IsContinueAsNewError(err) || len(drives) != turnsPerHistory {
		t.Fatalf("after %d drives it ended with %v", len(drives), err)
	}
	if drives[1] != time.Hour || drives[2] != 90*time.Minute || drives[3] != 150*time.Minute {
		t.Errorf("it drove at %v", drives[:4])
	}
}

func TestTheWorkflowOfARunThatIsGoneEnds(t *testing.T) {
	w := &Worker{Client: &Client{log: silent}, Runner: &runner.Runner{Store: memstore.New(0).Connect()}}
	if result, err := w.drive(t.Context(), "gone"); err != nil || !result.Ended {
		t.Errorf("its drive gives %+v, %v", result, err)
	}
}

// front stands in for a Temporal that asks for credentials, which the development server can't.
type front struct {
	workflowservice.UnimplementedWorkflowServiceServer
	heard chan []string
}

func (f front) SignalWithStartWorkflowExecution(ctx context.Context, r *workflowservice.SignalWithStartWorkflowExecutionRequest) (*workflowservice.SignalWithStartWorkflowExecutionResponse, error) {
	f.heard <- append(metadata.ValueFromIncomingContext(ctx, "authorization"), r.Namespace, r.TaskQueue.Name, r.WorkflowId)
	return &workflowservice.SignalWithStartWorkflowExecutionResponse{}, nil
}

func (front) GetSystemInfo(context.Context, *workflowservice.GetSystemInfoRequest) (*workflowservice.GetSystemInfoResponse, error) {
	return &workflowservice.GetSystemInfoResponse{}, nil
}

func TestSettingsReachTemporal(t *testing.T) {
	lender := httptest.NewTLSServer(http.NotFoundHandler())
	defer lender.Close()
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	must.NoError(t, err)
	file := filepath.Join(t.TempDir(), "both.pem")
	must.NoError(t, os.WriteFile(file, append(
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...), 0o600))
	server := grpc.NewServer(grpc.Creds(credentials.NewTLS(&tls.Config{Certificates: lender.TLS.Certificates, ClientAuth: tls.RequireAnyClientCert})))
	f := front{heard: make(chan []string, 10)}
	workflowservice.RegisterWorkflowServiceServer(server, f)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must.NoError(t, err)
	go func() { _ = server.Serve(listener) }()
	defer server.Stop()

	tell := func(s Settings) error {
		client, err := Dial(s, silent)
		must.NoError(t, err)
		defer client.Close()
		return client.signal(t.Context(), "r")
	}
	s := Settings{Address: listener.Addr().String(), Namespace: "ns", Queue: "q", CAFile: file, CertFile: file, KeyFile: file, APIKey: "k"}
	must.NoError(t, tell(s))
	if strings.Join(<-f.heard, ", ") != "Bearer k, ns, q, q/r" {
		t.Error("the settings did not all arrive")
	}
	s.CAFile = ""
	if tell(s) == nil || len(f.heard) > 0 {
		t.Error("the key was sent to a server that nobody vouches for")
	}
}
