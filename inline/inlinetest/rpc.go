package inlinetest

import (
	"errors"
	"fmt"
	"time"

	pb "inline-bridge/proto"
)

// setBotCommands is a method for a bot's owner, which our schema leaves out.
const setBotCommands pb.Method = 44

// accept counts a call and returns the work of running it. The caller holds the lock.
func (c *session) accept(id uint64, rpc *pb.RpcCall) func() {
	s := c.server
	user, hook := c.user, s.faults.hook
	count := s.stats.start(rpc.GetMethod())
	travel := s.faults.Latency / 2
	if s.faults.Jitter > 0 {
		travel += time.Duration(s.rand.Int64N(int64(s.faults.Jitter)))
	}
	verdict := s.plannedVerdict(rpc.GetMethod())

	// A call that has left the client runs even if its link is cut meanwhile.
	return func() {
		sleep(s.ctx, travel)
		if hook != nil && user != nil && verdict == (Verdict{}) {
			verdict = hook(Call{User: user.ID, RpcCall: rpc})
		}
		sleep(s.ctx, verdict.Delay)
		c.answer(id, user, rpc, verdict, count)
		if verdict.Cut {
			_ = c.link.Close()
		}
	}
}

func (c *session) answer(id uint64, user *account, rpc *pb.RpcCall, verdict Verdict, count *callCount) {
	s := c.server
	defer s.change()()
	var result *pb.RpcResult
	var err error
	switch {
	case user == nil || s.ctx.Err() != nil:
		err = errInternal
	case verdict.Err != nil:
		err = refusal{verdict.Err.ErrorCode, verdict.Err.Message, verdict.Err.Code}
	default:
		result, err = s.call(c, rpc)
	}
	if verdict.LoseResult || verdict.Cut {
		s.stats.finish(count)
		return
	}
	reply := &pb.ServerProtocolMessage{Id: id}
	if err != nil {
		r := errInternal
		errors.As(err, &r)
		failure := r.encode()
		failure.ReqMsgId = id
		reply.Body = &pb.ServerProtocolMessage_RpcError{RpcError: failure}
	} else {
		result.ReqMsgId = id
		reply.Body = &pb.ServerProtocolMessage_RpcResult{RpcResult: result}
	}
	c.send(encode(reply), count)
}

// call runs one method for a session that has logged in.
func (s *Server) call(c *session, rpc *pb.RpcCall) (*pb.RpcResult, error) {
	out := &pb.RpcResult{}
	var err error
	switch me := c.user; rpc.GetMethod() {
	case pb.Method_GET_ME:
		out.Result = &pb.RpcResult_GetMe{GetMe: &pb.GetMeResult{User: me.encode()}}
	case pb.Method_GET_CHATS:
		out.Result = &pb.RpcResult_GetChats{GetChats: s.getChats(me)}
	case pb.Method_SEND_MESSAGE:
		out.Result, err = run(c, rpc.GetSendMessage(), s.sendMessage)
	case pb.Method_EDIT_MESSAGE:
		out.Result, err = run(me, rpc.GetEditMessage(), s.editMessage)
	case pb.Method_DELETE_MESSAGES:
		out.Result, err = run(me, rpc.GetDeleteMessages(), s.deleteMessages)
	case pb.Method_ADD_REACTION:
		out.Result, err = run(me, rpc.GetAddReaction(), s.addReaction)
	case pb.Method_DELETE_REACTION:
		out.Result, err = run(me, rpc.GetDeleteReaction(), s.deleteReaction)
	case pb.Method_SEND_COMPOSE_ACTION:
		out.Result, err = run(me, rpc.GetSendComposeAction(), s.sendComposeAction)
	case pb.Method_ANSWER_MESSAGE_ACTION:
		out.Result, err = run(me, rpc.GetAnswerMessageAction(), s.answerAction)
	case pb.Method_CREATE_SUBTHREAD:
		out.Result, err = run(me, rpc.GetCreateSubthread(), s.createSubthread)
	case pb.Method_GET_UPDATES:
		out.Result, err = run(me, rpc.GetGetUpdates(), s.getUpdates)
	case pb.Method_GET_UPDATES_STATE:
		out.Result, err = run(me, rpc.GetGetUpdatesState(), s.getUpdatesState)
	case pb.Method_GET_CHAT:
		out.Result, err = run(me, rpc.GetGetChat(), s.getChat)
	case pb.Method_GET_CHAT_PARTICIPANTS:
		out.Result, err = run(me, rpc.GetGetChatParticipants(), s.getParticipants)
	case pb.Method_GET_SPACE_MEMBERS:
		out.Result, err = run(me, rpc.GetGetSpaceMembers(), s.getMembers)
	case pb.Method_GET_CHAT_HISTORY:
		out.Result, err = run(me, rpc.GetGetChatHistory(), s.getHistory)
	case pb.Method_GET_MESSAGES:
		out.Result, err = run(me, rpc.GetGetMessages(), s.getMessages)
	case pb.Method_SEARCH_MESSAGES:
		out.Result, err = run(me, rpc.GetSearchMessages(), s.search)
	case pb.Method_FORWARD_MESSAGES:
		out.Result, err = run(me, rpc.GetForwardMessages(), s.forward)
	case pb.Method_PIN_MESSAGE:
		out.Result, err = run(me, rpc.GetPinMessage(), s.pinMessage)
	case pb.Method_CREATE_CHAT:
		out.Result, err = run(me, rpc.GetCreateChat(), s.createChat)
	case pb.Method_UPDATE_CHAT_INFO:
		out.Result, err = run(me, rpc.GetUpdateChatInfo(), s.updateChatInfo)
	case pb.Method_DELETE_CHAT:
		out.Result, err = run(me, rpc.GetDeleteChat(), s.deleteChat)
	case pb.Method_ADD_CHAT_PARTICIPANT:
		out.Result, err = run(me, rpc.GetAddChatParticipant(), s.addChatParticipant)
	case pb.Method_REMOVE_CHAT_PARTICIPANT:
		out.Result, err = run(me, rpc.GetRemoveChatParticipant(), s.removeChatParticipant)
	case pb.Method_TRANSLATE_MESSAGES:
		out.Result, err = run(me, rpc.GetTranslateMessages(), s.translate)
	case pb.Method_INVITE_TO_SPACE:
		out.Result, err = run(me, rpc.GetInviteToSpace(), s.invite)
	case pb.Method_DELETE_MEMBER:
		out.Result, err = run(me, rpc.GetDeleteMember(), s.deleteMember)
	case pb.Method_UPDATE_MEMBER_ACCESS:
		out.Result, err = run(me, rpc.GetUpdateMemberAccess(), s.updateMemberAccess)
	case pb.Method_MOVE_THREAD:
		out.Result, err = run(me, rpc.GetMoveThread(), s.moveThread)
	case pb.Method_UPDATE_BOT_PROFILE:
		out.Result, err = run(me, rpc.GetUpdateBotProfile(), s.updateBotProfile)
	case pb.Method_GET_PEER_BOT_COMMANDS:
		out.Result, err = run(me, rpc.GetGetPeerBotCommands(), s.getPeerBotCommands)
	case setBotCommands:
		err = errUser
	default:
		if s.august {
			if out, known, err := s.callAugust(me, rpc); known {
				return out, err
			}
		}
		err = refusal{pb.RpcError_BAD_REQUEST, fmt.Sprintf("Unsupported RPC method: %d", rpc.GetMethod()), 400}
	}
	return out, err
}

// run refuses a call whose input is not its method's.
func run[Caller, In, Out any](caller Caller, in *In, method func(Caller, *In) (*Out, error)) (*Out, error) {
	if in == nil {
		return nil, errBadRequest
	}
	return method(caller, in)
}
