package main

import (
	"fmt"
	"os"
	"time"

	"github.com/urfave/cli/v2"

	"inline-bridge/internal/bridge"
	"inline-bridge/internal/control"
	"inline-bridge/internal/terminal"
	"inline-bridge/state"
)

func catchupCommand() *cli.Command {
	return &cli.Command{
		Name:  "catchup",
		Usage: "answer what was missed, then exit",
		Description: `Fetches missed messages, hands them to the agent, posts the answers, and exits when nothing is left.
If the daemon is running, it does the work, with its own agent and settings.

inline-bridge catchup
inline-bridge catchup --dry-run --chat 7`,
		Flags: []cli.Flag{
			&cli.BoolFlag{Name: "dry-run", Usage: "only list what the config would let through; store and post nothing", DisableDefaultText: true},
			&cli.StringFlag{Name: "chat", Usage: "only the chat with this `ID`"},
			&cli.DurationFlag{Name: "wait", Value: 30 * time.Second, Usage: "fail when Inline or OpenClaw is out of reach for this `TIME`"},
			agentFlag(),
			logLevelFlag("warn"),
		},
		Action: catchup,
	}
}

func catchup(c *cli.Context) error {
	request := control.CatchUp{Wait: c.Duration("wait")}
	if request.Wait <= 0 {
		return misuse(c, "--wait takes a time above zero, such as 30s")
	}
	if c.IsSet("chat") {
		target, err := state.ParseTarget(c.String("chat"))
		if request.Chat = target.Chat; err != nil || target.Chat == 0 {
			return misuse(c, "--chat takes a chat's id, such as 7 or chat:7")
		}
	}
	opts, err := bridgeOptions(c)
	if err != nil {
		return err
	}
	if c.Bool("dry-run") {
		return listDispatches(c, "would be dispatched", func(show func(bridge.Dispatch)) error {
			return bridge.DryRun(c.Context, opts, request, show)
		})
	}

	line := terminal.NewStatusLine(os.Stderr)
	tally, err := bridge.CatchUp(c.Context, opts, request, func(t control.Tally) {
		line.Show(fmt.Sprintf("%d of %d updates, %d dispatched, %d posted", t.Updates, int64(t.Updates)+t.Behind, t.Dispatched, t.Posted))
	})
	line.Clear()
	if err != nil {
		return err
	}
	if c.Bool("json") {
		return printJSON(tally)
	}
	who := "Caught up"
	if tally.ByDaemon {
		who = "The running daemon caught up"
	}
	fmt.Printf("%s in %.1fs: %s in %s; %d dispatched, %d posted, %d refused, %d parked.\n", who, tally.Seconds,
		count(tally.Updates, "update"), count(tally.Chats, "chat"), tally.Dispatched, tally.Posted, tally.Refused, tally.Parked)
	return nil
}
