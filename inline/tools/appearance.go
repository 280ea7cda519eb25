package tools

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"unicode/utf8"

	"inline-bridge/inline/client"
	"inline-bridge/inline/send"
	pb "inline-bridge/proto"
	"inline-bridge/state"
)

const (
	maxThought = 30       // characters
	maxPicture = 10 << 20 // it is held in memory
)

// choice reads a parameter whose words are the names of an enum of Inline's.
func (c *call) choice(name string, values map[string]int32) (int32, error) {
	written := c.params.text(name)
	value, known := values[strings.ToUpper(strings.ReplaceAll(written, "-", "_"))]
	if !known {
		return 0, fmt.Errorf("there is no %s %.40q. %s", name, written, parameters[name].Description)
	}
	return value, nil
}

func (c *call) typing(ctx context.Context) (any, error) {
	p, err := c.target(ctx)
	if err != nil {
		return nil, err
	}
	activity, err := c.choice("activity", pb.UpdateComposeAction_ComposeAction_value)
	if err == nil {
		_, err = c.change(ctx, &pb.SendComposeActionInput{PeerId: p.peer(), Action: given(pb.UpdateComposeAction_ComposeAction(activity))})
	}
	return object{"shown": p.to}, err
}

func (c *call) presence(ctx context.Context) (any, error) {
	p, err := c.target(ctx)
	if err != nil {
		return nil, err
	}
	thought := strings.TrimSpace(c.text())
	if utf8.RuneCountInString(thought) > maxThought {
		return nil, fmt.Errorf("the message may have at most %d characters", maxThought)
	}
	mood, err := c.choice("mood", pb.BotPresenceState_Kind_value)
	if err == nil {
		pose := &pb.BotPresenceState{Kind: pb.BotPresenceState_Kind(mood), Comment: given(thought)}
		_, err = c.change(ctx, &pb.SetBotPresenceStateInput{PeerId: p.peer(), State: pose})
	}
	return object{"shown": p.to}, err
}

// picture uploads the picture of the call's message as the bot's own, since Inline takes no other's for a profile.
// It comes from a message because the daemon opens no path or URL that the agent names.
func (c *call) picture(ctx context.Context) (uniqueID string, _ error) {
	ctx, cancel := context.WithTimeout(ctx, longPatience)
	defer cancel()
	_, content, err := c.openFile(ctx, min(c.opts.MediaMax, maxPicture))
	if err != nil {
		return "", err
	}
	defer func() { _ = content.Close() }()
	data, err := io.ReadAll(content)
	if err != nil {
		return "", fmt.Errorf("the file could not be fetched (%w)", err)
	}
	mime := http.DetectContentType(data)
	format, isImage := strings.CutPrefix(mime, "image/")
	if !isImage {
		return "", errors.New("that message's file is no picture")
	}
	kept, err := c.opts.Server.Upload(ctx, client.File{
		Kind: client.Photo, Name: "picture." + format, MIME: mime, Content: io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data))),
	})
	if err != nil {
		return "", explain(err, errOutage)
	}
	return kept.UniqueID, nil
}

func (c *call) updateProfile(ctx context.Context) (any, error) {
	input := &pb.UpdateBotProfileInput{BotUserId: c.bot, Name: given(c.params.text("name"))}
	if c.params.text("messageId") != "" {
		photo, err := c.picture(ctx)
		if err != nil {
			return nil, err
		}
		input.PhotoFileUniqueId = &photo
	} else if input.Name == nil {
		return nil, errors.New("give the new name, or the messageId of a picture")
	}
	defer c.listing.Store(nil)
	_, err := c.change(ctx, input)
	return object{"changed": "the bot's profile"}, err
}

func (c *call) avatar(ctx context.Context) (any, error) {
	if remove := c.params.flag("remove"); remove == (c.params.text("messageId") != "") {
		return nil, errors.New("give either the messageId of a sprite sheet, or remove")
	} else if remove {
		_, err := c.change(ctx, &pb.ClearBotAvatarInput{BotUserId: c.bot})
		return object{"removed": "the bot's character"}, err
	}
	sheet, err := c.picture(ctx)
	if err == nil {
		_, err = c.change(ctx, &pb.SetBotAvatarInput{
			BotUserId: c.bot, Kind: pb.SetBotAvatarInput_CODEX_ATLAS, FileUniqueId: sheet,
			DisplayName: cmp.Or(c.params.text("name"), "Bot"), Description: given(c.params.text("topic")),
		})
	}
	return object{"changed": "the bot's character"}, err
}

func (c *call) commands(ctx context.Context) (any, error) {
	lines := c.params.items("commands")
	if c.params.flag("remove") {
		lines = nil
	} else if len(lines) == 0 {
		return c.menus(ctx)
	}
	entries := make([]state.MenuEntry, len(lines))
	for i, line := range lines {
		name, description, _ := strings.Cut(line, " ")
		entries[i] = state.MenuEntry{Name: strings.TrimSuffix(name, ":"), Description: description}
	}
	menu := send.FitMenu(entries)
	if len(menu) < len(entries) {
		return nil, errors.New("a menu takes 100 commands with different names, each of 1 to 32 letters, digits and underscores")
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if err := c.opts.Server.SetCommands(ctx, menu); err != nil {
		return nil, explain(err, errUnanswered)
	}
	return object{"commands": menu}, nil
}

func (c *call) menus(ctx context.Context) (any, error) {
	p, err := c.group(ctx) // in a DM, Inline lists only the other side's
	if err != nil {
		return nil, err
	}
	result, err := c.ask(ctx, &pb.GetPeerBotCommandsInput{PeerId: p.peer()})
	menus, size := []object{}, 0
	for _, bot := range result.GetGetPeerBotCommands().GetBots() {
		var lines []string
		for _, command := range bot.GetCommands() {
			if line := "/" + command.GetCommand() + " " + command.GetDescription(); size < maxPage {
				lines, size = append(lines, line), size+len(line)
			}
		}
		menus = append(menus, object{"bot": userEntry(bot.GetBot()), "commands": lines})
	}
	return object{"menus": menus}, err
}
