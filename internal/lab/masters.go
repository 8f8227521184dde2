package lab

import (
	"context"
	"errors"
	"maps"

	"saltgate/internal/lab/process"
)

// AddSharedMinion starts a minion that is attached to this lab's master and to the other's
// at once, and returns when it answers both. The labs need the same [Options.MasterKey].
// The minion belongs to this lab, which stops and starts it.
func (l *Lab) AddSharedMinion(ctx context.Context, id string, other *Lab) error {
	if key := l.options.MasterKey; key == (KeyPair{}) || key != other.options.MasterKey {
		return errors.New("masters that share a minion need the same MasterKey")
	}
	minion, err := l.register(id, minionProgram)
	if err != nil {
		return err
	}
	// Without publish_port, a minion takes the one that each master names.
	config := map[string]any{"master": []string{l.masterAddress(), other.masterAddress()}, "publish_port": nil}
	if err := l.configureMinion(minion, config, l, other); err != nil {
		return err
	}
	if err := l.StartMinion(ctx, id); err != nil {
		return err
	}
	return other.AwaitMinions(ctx, id)
}

func (l *Lab) masterAddress() string {
	return process.Address(l.ports.request)
}

// AddSyndic starts salt-syndic beside this lab's master, which puts it beneath that of top.
// It returns when this lab's running minions answer top, whose master needs order_masters.
// No minion has the syndic's id, but [Lab.StopMinion], [Lab.StartMinion] and [Lab.Logs] take it.
func (l *Lab) AddSyndic(ctx context.Context, id string, top *Lab) error {
	if top.options.MasterConfig["order_masters"] != true {
		return errors.New("the master above a syndic needs order_masters")
	}
	syndic, err := l.register(id, "salt-syndic")
	if err != nil {
		return err
	}
	upward := map[string]any{"master_port": top.ports.request, "publish_port": top.ports.publish}
	if err := l.configureMinion(syndic, upward, top); err != nil {
		return err
	}
	l.lifecycle.Lock()
	config, beneath := maps.Clone(l.masterConfig), l.runningMinions()
	l.lifecycle.Unlock()
	maps.Copy(config, map[string]any{
		"syndic_master":      loopback,
		"syndic_master_port": top.ports.request,
		"syndic_pidfile":     syndic.pidFile(),
		"syndic_log_file":    syndic.logFile(),
	})
	if err := syndic.writeConfig("master", config); err != nil {
		return err
	}
	if err := l.StartMinion(ctx, id); err != nil {
		return err
	}
	top.lifecycle.Lock()
	defer top.lifecycle.Unlock()
	return top.awaitPings(ctx, names(beneath), syndic)
}

// AwaitMinions returns once the minions answer this lab's master. It is for those that another
// lab runs, which [Lab.StartMaster] does not wait for.
func (l *Lab) AwaitMinions(ctx context.Context, ids ...string) error {
	l.lifecycle.Lock()
	defer l.lifecycle.Unlock()
	return l.awaitPings(ctx, ids)
}
