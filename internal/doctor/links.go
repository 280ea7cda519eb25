package doctor

import (
	"errors"
	"fmt"
	"time"

	"inline-bridge/inline/client"
	"inline-bridge/internal/bridge"
	"inline-bridge/openclaw/dispatch"
	"inline-bridge/openclaw/gateway"
)

// maxSkew is half of what OpenClaw's gateway forgives in a signature. Messages are aged by Inline's clock, whatever ours says.
const maxSkew = time.Minute

func checkInline(s *subject) []Finding {
	account := s.account()
	if account.RequireToken() != nil {
		return skipped("see token")
	}
	login, err := s.login()
	switch {
	case errors.Is(err, client.ErrBadToken):
		return failed("token-refused", "Inline does not take the token", err.Error(), append([]string{"inline-down"}, cannotStart...)...)
	case err != nil:
		return failed("inline-unreachable", err.Error(), "check the network, any proxy, and baseUrl ("+account.BaseURL+"); nothing is lost meanwhile", "inline-down", "fetch-failing")
	}
	return passed("inline-ok", "logged in to %s as @%s (user:%d)", account.BaseURL, login.Bot.GetUsername(), login.Bot.GetId())
}

func checkClock(s *subject) []Finding {
	login, err := s.login()
	if err != nil {
		return skipped("it takes a login to Inline")
	}
	skew, side := login.ClockOffset.Abs().Round(time.Second), "behind"
	if login.ClockOffset < 0 {
		side = "ahead of"
	}
	if skew > maxSkew {
		return warned("clock-skew", fmt.Sprintf("this machine's clock is %s %s Inline's", skew, side), "turn time synchronisation on: `timedatectl set-ntp true`")
	}
	return passed("clock-ok", "within a minute of Inline's")
}

func checkPlugin(s *subject) []Finding {
	if s.status().Agent == "echo" {
		return skipped("the daemon runs with --agent echo")
	}
	plugin, err := s.plugin()
	if err == nil {
		return append(passed("plugin-ok", "protocol %d, on %s", plugin.Version, bridge.PluginAddress(s.account())), checkRelease(plugin.OpenClaw)...)
	}
	var release []Finding
	code, text := "plugin-socket", "the plugin's socket cannot be used"
	switch {
	case errors.As(err, new(*gateway.Refusal)):
		code, text = "gateway-refused", "OpenClaw's gateway does not let this machine in"
	case errors.Is(err, gateway.ErrUnreachable):
		code, text = "gateway-unreachable", "OpenClaw's gateway is out of reach"
	case errors.Is(err, gateway.ErrNoPlugin), errors.Is(err, dispatch.ErrNoSocket), errors.Is(err, dispatch.ErrNotListening):
		code, text = "plugin-absent", "OpenClaw is stopped, or runs without the plugin"
		if !errors.Is(err, gateway.ErrNoPlugin) { // the openclaw here says nothing of a gateway elsewhere
			release = checkRelease(installedRelease())
		}
	case errors.Is(err, dispatch.ErrVersion):
		code, text = "plugin-version", "OpenClaw's plugin is of another version"
	case errors.Is(err, dispatch.ErrHeld):
		code, text = "plugin-held", "OpenClaw is holding the channel back"
	case errors.Is(err, dispatch.ErrHung):
		code, text = "plugin-hung", fmt.Sprint("the plugin did not answer within ", answerWait)
	}
	return append(failed(code, text, err.Error(), "openclaw-down", "openclaw-version"), release...)
}

func checkDaemon(s *subject) (found []Finding) {
	status := s.status()
	for _, p := range status.Problems {
		level := Fail
		if p.Code == "starting" {
			level = Warn
		}
		found = append(found, Finding{Level: level, Code: p.Code, Text: p.Text, Fix: p.Fix})
	}
	if status.Version != "" && status.Version != s.opts.Version {
		found = append(found, warned("daemon-version", fmt.Sprintf("the daemon is version %s and this program %s", status.Version, s.opts.Version), "restart the daemon")...)
	}
	if n := status.Queues.Parked; n > 0 {
		found = append(found, warned("parked", fmt.Sprintf("work is parked (%d)", n), "see `inline-bridge queue list parked`, and retry or drop it")...)
	}
	return orElse(found, passed("daemon-ok", "healthy, pid %d", status.PID))
}
