package dispatch

import (
	"context"

	"inline-bridge/openclaw/protocol"
	"inline-bridge/state"
)

// configure gives the plugin its settings. Without them it still answers, so a refusal does not end the attachment.
func (a *attachment) configure(ctx context.Context) {
	if plugin, ok := a.link.(caller); ok {
		a.warnOfPlugin(ctx, "the plugin did not take the settings", plugin.call(ctx, protocol.MethodConfigure, a.opts.Settings, &struct{}{}))
	}
}

func (a *attachment) publishMenu(ctx context.Context) {
	plugin, ok := a.link.(caller)
	if !ok {
		return
	}
	var menu protocol.Menu
	if err := plugin.call(ctx, protocol.MethodMenu, struct{}{}, &menu); err != nil {
		a.warnOfPlugin(ctx, "the plugin did not list OpenClaw's commands", err)
		return
	}
	var entries []state.MenuEntry
	if len(menu.Commands) > 0 { // otherwise the menu is turned off
		entries = append(entries, a.opts.Commands...)
	}
	for _, command := range menu.Commands {
		entries = append(entries, state.MenuEntry(command))
	}
	a.opts.Outbox.PublishCommands(entries)
}

func (a *attachment) warnOfPlugin(ctx context.Context, what string, err error) {
	if err != nil && ctx.Err() == nil {
		a.opts.Log.Warn(what+"; `inline-bridge plugin install` brings it up to date", "cause", err)
	}
}
