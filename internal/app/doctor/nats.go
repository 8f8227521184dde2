package doctor

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"strings"

	"github.com/nats-io/nats.go"

	"saltgate/internal/cluster/connector"
	"saltgate/internal/cluster/wire"
	"saltgate/internal/config"
)

// dialNATS returns a connection only if it works. The caller closes it.
func dialNATS(ctx context.Context, settings config.NATS, inbox string) (*wire.Conn, Result) {
	conn, err := wire.Dial(settings, "saltgate doctor", inbox, slog.New(slog.DiscardHandler))
	if err != nil {
		return nil, failed(NATS, err, fmt.Sprintf("The files under cluster.nats must be there, and %s must be able to read them.", ownUser()))
	}
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	err = conn.Settle(ctx)
	if err == nil {
		return conn, ok(NATS, "%s", strings.Join(settings.URLs, ", "))
	}
	conn.Close()
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case errors.Is(err, nats.ErrAuthorization):
		return nil, failed(NATS, err, "Check cluster.nats.user and password_file, or creds_file, against the server's users.")
	case untrusted:
		return nil, failed(NATS, err,
			"Set cluster.nats.ca to the authority that signed the server's certificate, and name the server as that certificate does.")
	}
	return nil, failed(NATS, err, "Start nats-server, and check cluster.nats.urls, with tls:// if it has TLS, and any firewall between.")
}

func checkJetStream(ctx context.Context, conn *wire.Conn, streams []wire.Stream) Result {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	if err := conn.CheckJetStream(ctx); err != nil {
		return failed(JetStream, err,
			"Add jetstream { store_dir: /var/lib/nats } to the server's config, "+
				"and let the gateways' user publish and subscribe to $JS.> and saltgate.>.")
	}
	switch err := conn.CheckStreams(ctx, streams); {
	case errors.Is(err, wire.ErrOtherReplicas):
		return warning(JetStream, err.Error(), "Change both streams with `nats stream edit NAME --replicas N`, or correct the setting.")
	case err != nil:
		return failed(JetStream, err, "Correct that setting, or give NATS more servers or storage. No gateway starts until then.")
	}
	return ok(JetStream, "on")
}

func checkSubjects(ctx context.Context, conn *wire.Conn, master string) Result {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	if err := connector.CheckSubjects(ctx, conn, master); err != nil {
		return failed(Subjects, err,
			fmt.Sprintf("Give this NATS user permissions: {publish: %q, subscribe: %[1]q}, or correct cluster.connector.",
				connector.Subjects(master)))
	}
	return ok(Subjects, "%s", connector.Subjects(master))
}
