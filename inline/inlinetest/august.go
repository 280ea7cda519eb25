package inlinetest

import pb "inline-bridge/proto"

// Field numbers of the August schema that ours leaves out.
const (
	pinnedMessageEvent    = 2
	botEventPayload       = 6
	chatPermissionsUpdate = 44
)

const augustPageSize = 200

// PublishUnknown stores and pushes an update of a kind that our schema lacks. It uses up a seq of the chat.
func (s *Server) PublishUnknown(chat int64) {
	defer s.change()()
	s.publish(s.mustChat(chat), fixed(withUnknownField(&pb.Update{}, chatPermissionsUpdate)))
}

// PushUnknown sends the user a push that holds something other than updates.
func (s *Server) PushUnknown(to User) {
	body := &pb.ServerProtocolMessage_Message{Message: withUnknownField(&pb.ServerMessage{}, botEventPayload)}
	s.PushRaw(to, encode(&pb.ServerProtocolMessage{Body: body}))
}

// sidecars names the chat of a page and the senders in it.
func (s *Server) sidecars(me *account, c *chat, updates []*pb.Update) *pb.UpdateSidecars {
	senders := roster{}
	for _, u := range updates {
		for _, m := range []*pb.Message{u.GetNewMessage().GetMessage(), u.GetEditMessage().GetMessage()} {
			if m != nil {
				senders[m.FromId] = 0
			}
		}
	}
	return &pb.UpdateSidecars{Users: s.encodeUsers(senders), Chats: []*pb.Chat{c.encode(me.ID)}}
}

// callAugust runs a method that the May server lacks. Only their schema is known, so they just keep what they are given.
func (s *Server) callAugust(me *account, rpc *pb.RpcCall) (out *pb.RpcResult, known bool, err error) {
	switch out = (&pb.RpcResult{}); rpc.GetMethod() {
	case pb.Method_SET_BOT_AVATAR:
		me.looks.Avatar, err = s.fileOf(rpc.GetSetBotAvatar().GetFileUniqueId())
		out.Result = &pb.RpcResult_SetBotAvatar{SetBotAvatar: &pb.SetBotAvatarResult{}}
	case pb.Method_CLEAR_BOT_AVATAR:
		me.looks.Avatar = nil
		out.Result = &pb.RpcResult_ClearBotAvatar{ClearBotAvatar: &pb.ClearBotAvatarResult{}}
	case pb.Method_SET_BOT_PRESENCE_STATE:
		me.looks.Presence = rpc.GetSetBotPresenceState().GetState()
		out.Result = &pb.RpcResult_SetBotPresenceState{SetBotPresenceState: &pb.SetBotPresenceStateResult{}}
	default:
		return nil, false, nil
	}
	return out, true, err
}
