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
