package webhook

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"saltgate/auth"
	"saltgate/internal/base/glob"
	"saltgate/internal/config"
	"saltgate/internal/features/reactor"
	"saltgate/jobs"
)

const credentialPrefix = "hook:"

// hook is one inbound address.
type hook struct {
	config.Hook
	secrets   []string
	verifiers []verifier
	user      *auth.Principal
}

// Hooks are the inbound hooks that the config names. They never change.
type Hooks struct{ all []*hook }

// NewHooks reads the hooks' secrets, and names every fault in them.
func NewHooks(ctx context.Context, inbound []config.Hook, users Users) (*Hooks, error) {
	var all []*hook
	var faults []error
	for i, settings := range inbound {
		h, err := newHook(ctx, settings, users)
		if err != nil {
			faults = append(faults, fmt.Errorf("webhooks.inbound[%d]: %w", i, err))
		}
		all = append(all, h)
	}
	if faults != nil {
		return nil, errors.Join(faults...)
	}
	return &Hooks{all}, nil
}

func newHook(ctx context.Context, settings config.Hook, users Users) (h *hook, err error) {
	h = &hook{Hook: settings}
	h.secrets, err = settings.Secrets()
	if err != nil {
		return nil, err
	}
	for _, secret := range h.secrets {
		verify, err := newVerifier(h.Scheme, secret)
		if err != nil {
			return nil, err
		}
		h.verifiers = append(h.verifiers, verify)
	}
	h.user, err = users.ServicePrincipal(ctx, h.User, credentialPrefix+h.Name)
	return h, err
}

// wants reports whether the hook fires for a kind of event.
func (h *hook) wants(event string) bool {
	isPing := h.Scheme == config.SchemeGitHub && event == "ping"
	return !isPing && (len(h.Events) == 0 || glob.MatchAny(h.Events, event))
}

func (h *hook) rightsProblem() string {
	if err := reactor.Check(h.user, h.BaseTag()+"/event", nil); err != nil {
		return fmt.Sprintf("%s cannot fire under %s/ (%v).", h.User, h.BaseTag(), err)
	}
	return ""
}

// named returns nil if no hook has the name.
func (hs *Hooks) named(name string) *hook {
	for _, h := range hs.all {
		if h.Name == name {
			return h
		}
	}
	return nil
}

// Resumer extends others to the credentials of hooks, whose events may wait for approval.
func (hs *Hooks) Resumer(others jobs.Resume) jobs.Resume {
	return func(ctx context.Context, credential string) (jobs.Viewer, error) {
		name, isHook := strings.CutPrefix(credential, credentialPrefix)
		if !isHook {
			return others(ctx, credential)
		}
		if h := hs.named(name); h != nil {
			return h.user, nil
		}
		return nil, jobs.ErrCredentialOver
	}
}
