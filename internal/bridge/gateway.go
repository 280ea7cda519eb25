package bridge

import (
	"cmp"

	"inline-bridge/internal/config"
	"inline-bridge/openclaw/dispatch"
	"inline-bridge/openclaw/gateway"
)

// Gateway gives the account's gateway: the one that its settings name, or else the local one.
func Gateway(opts Options) (gateway.Endpoint, error) {
	if opts.Account.Gateway.URL != "" {
		return endpointOf(opts, opts.Account.Gateway), nil
	}
	local, err := opts.Account.LocalGateway()
	return endpointOf(opts, local), err
}

func endpointOf(opts Options, g config.Gateway) gateway.Endpoint {
	return gateway.Endpoint{
		URL: g.URL, Token: string(g.Token), Password: string(g.Password), Certificate: g.Certificate,
		Local: opts.Account.Gateway.URL == "", StateDir: opts.StateDir, Version: opts.Version,
	}
}

// PluginAddress names the way to the plugin, for people.
func PluginAddress(account *config.Account) string {
	return cmp.Or(account.Gateway.URL, account.Socket)
}

// PluginOptions reaches the plugin on its socket, or through the gateway that the settings name. problem may be nil.
func PluginOptions(opts Options, problem func() string) dispatch.PluginOptions {
	account := opts.Account
	way := dispatch.PluginOptions{Socket: PluginAddress(account), Account: account.ID, Problem: problem, Dial: opts.DialPlugin}
	if way.Dial == nil && account.Gateway.URL != "" {
		way.Dial = gateway.NewTunnel(endpointOf(opts, account.Gateway), account.ID).Dial
	}
	return way
}
