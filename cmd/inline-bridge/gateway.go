package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"inline-bridge/internal/bridge"
	"inline-bridge/internal/terminal"
	"inline-bridge/openclaw/gateway"
)

func gatewayCommand() *cli.Command {
	commands := []*cli.Command{{Name: "status", Usage: "show whether the gateway answers, and what it runs", Action: onGateway(gatewayStatus)}}
	for _, l := range listings {
		commands = append(commands, &cli.Command{Name: l.name, Usage: l.usage, Action: onGateway(l.show)})
	}
	return &cli.Command{
		Name:  "gateway",
		Usage: "talk to OpenClaw's gateway, and pair with one on another host",
		Subcommands: append(commands, gatewayAskCommand(), &cli.Command{
			Name: "call", Usage: "call any method of the gateway, and print its answer", ArgsUsage: "METHOD [JSON]",
			Description: `JSON is an object of parameters; with - it is read from standard input.

inline-bridge gateway call cron.status
inline-bridge gateway call sessions.list '{"limit": 5}'`,
			Flags: []cli.Flag{
				&cli.BoolFlag{Name: "admin", Usage: "call as an administrator, which some methods need to touch what others have started", DisableDefaultText: true},
				&cli.DurationFlag{Name: "wait", Value: gatewayWait, Usage: "give up after this `TIME`"},
			},
			Before: arguments(1, 2), Action: onGateway(gatewayCall),
		}, &cli.Command{
			Name: "pair", Usage: "have the gateway at gateway.url approve this machine",
			Flags:  []cli.Flag{&cli.DurationFlag{Name: "wait", Value: 5 * time.Minute, Usage: "wait this `TIME` for approval"}},
			Action: onGateway(gatewayPair),
		}, &cli.Command{
			Name: "reset", Usage: "forget the token that the gateway has issued",
			Flags:  []cli.Flag{&cli.BoolFlag{Name: "identity", Usage: "forget this device's key too, so that it needs approval again", DisableDefaultText: true}},
			Action: onGateway(gatewayReset),
		}),
	}
}

const gatewayWait = time.Minute

func onGateway(action func(*cli.Context, gateway.Endpoint) error) cli.ActionFunc {
	return func(c *cli.Context) error {
		opts, err := bridgeOptions(c)
		if err != nil {
			return err
		}
		endpoint, err := bridge.Gateway(opts)
		if err != nil {
			return err
		}
		if err = action(c, endpoint); c.Err() != nil && errors.Is(err, gateway.ErrUnreachable) {
			return context.Cause(c.Context)
		}
		return err
	}
}

func gatewayCall(c *cli.Context, endpoint gateway.Endpoint) (err error) {
	text := c.Args().Get(1)
	if text == "-" {
		if text, err = readText(os.Stdin); err != nil {
			return err
		}
	}
	params := map[string]json.RawMessage{}
	if c.NArg() == 2 && (json.Unmarshal([]byte(text), &params) != nil || params == nil) {
		return misuse(c, `the parameters must be a JSON object, such as '{"limit": 5}'`)
	}
	ctx, cancel := context.WithTimeout(c.Context, c.Duration("wait"))
	defer cancel()
	scope := gateway.Read
	if c.Bool("admin") {
		scope = gateway.Admin
	}
	var result json.RawMessage
	if err := gateway.Call(ctx, endpoint, scope, c.Args().First(), params, &result); err != nil {
		return err
	}
	if c.Bool("json") {
		return printJSON(result)
	}
	indented, err := json.MarshalIndent(result, "", "  ")
	for line := range strings.SplitSeq(string(indented), "\n") {
		fmt.Println(terminal.JSON(line))
	}
	return err
}

func gatewayPair(c *cli.Context, endpoint gateway.Endpoint) (err error) {
	result := struct {
		URL    string `json:"url"`
		Device string `json:"device,omitempty"`
	}{URL: endpoint.URL}
	if endpoint.Local {
		return report(c, result, "The local gateway needs no pairing. To use another, set channels.inline.gateway.url.")
	}
	result.Device, err = gateway.Pair(c.Context, endpoint, c.Duration("wait"), func(device, request string) {
		fmt.Fprintf(os.Stderr, "This is device %s. To approve it, run on the gateway's host:\n\n  openclaw devices approve %s\n\nWaiting for that.\n", device, terminal.Line(request))
	})
	if err != nil {
		return err
	}
	return report(c, result, "Paired with %s. The issued token works alone, so gateway.token can now be removed from the settings.", endpoint.URL)
}

func gatewayReset(c *cli.Context, endpoint gateway.Endpoint) error {
	removed, err := gateway.Reset(endpoint, c.Bool("identity"))
	if err != nil {
		return err
	}
	result := map[string]any{"url": endpoint.URL, "removed": removed}
	if len(removed) == 0 {
		return report(c, result, "There was nothing to forget for %s.", endpoint.URL)
	}
	return report(c, result, "Forgot this device's %s for %s. Next: `inline-bridge gateway pair`.", strings.Join(removed, " and "), endpoint.URL)
}
