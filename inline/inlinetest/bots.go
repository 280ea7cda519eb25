package inlinetest

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	pb "inline-bridge/proto"
)

// Looks is how a bot has made itself appear.
type Looks struct {
	Photo, Avatar *File
	Presence      *pb.BotPresenceState
}

// Looks reports on a bot.
func (s *Server) Looks(bot User) Looks {
	defer s.lock()()
	return s.mustUser(bot).looks
}

func (s *Server) fileOf(uniqueID string) (*File, error) {
	i := slices.IndexFunc(s.uploads, func(u *upload) bool { return fmt.Sprintf(uniqueIDFormat, u.id) == uniqueID })
	if i < 0 {
		return nil, errBadRequest
	}
	return &s.uploads[i].File, nil
}

func (s *Server) updateBotProfile(me *account, in *pb.UpdateBotProfileInput) (_ *pb.RpcResult_UpdateBotProfile, err error) {
	if !me.Bot || in.BotUserId != me.ID {
		return nil, errUser
	} else if in.Name != nil && strings.TrimSpace(*in.Name) == "" {
		return nil, errBadRequest
	}
	if in.PhotoFileUniqueId != nil {
		if me.looks.Photo, err = s.fileOf(*in.PhotoFileUniqueId); err != nil {
			return nil, err
		}
	}
	if in.Name != nil {
		me.Name = strings.TrimSpace(*in.Name)
	}
	return &pb.RpcResult_UpdateBotProfile{UpdateBotProfile: &pb.UpdateBotProfileResult{}}, nil
}

// getPeerBotCommands leaves out bots with no menu, and in a DM the caller.
func (s *Server) getPeerBotCommands(me *account, in *pb.GetPeerBotCommandsInput) (*pb.RpcResult_GetPeerBotCommands, error) {
	c, err := s.enter(me, in.PeerId, errInternal)
	if err != nil {
		return nil, err
	}
	out := &pb.GetPeerBotCommandsResult{}
	for _, id := range slices.Sorted(maps.Keys(s.users)) {
		if bot := s.users[id]; len(bot.commands) > 0 && c.admits(id) == nil && (bot != me || !c.isDM()) {
			menu := &pb.PeerBotCommands{Bot: bot.encode()}
			for _, command := range bot.commands {
				menu.Commands = append(menu.Commands, &pb.BotCommand{Command: command.Command, Description: command.Description})
			}
			out.Bots = append(out.Bots, menu)
		}
	}
	return &pb.RpcResult_GetPeerBotCommands{GetPeerBotCommands: out}, nil
}
