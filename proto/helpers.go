package pb

// ChatPeer addresses a chat by its id, which works for DMs too.
func ChatPeer(id int64) *InputPeer {
	return &InputPeer{Type: &InputPeer_Chat{Chat: &InputPeerChat{ChatId: id}}}
}

// UserPeer addresses the DM with a user.
func UserPeer(id int64) *InputPeer {
	return &InputPeer{Type: &InputPeer_User{User: &InputPeerUser{UserId: id}}}
}

// ChatBucket names the updates of a chat.
func ChatBucket(peer *InputPeer) *UpdateBucket {
	return &UpdateBucket{Type: &UpdateBucket_Chat{Chat: &UpdateBucketChat{PeerId: peer}}}
}

// Effects returns the updates that a call caused. They use up seqs and are not always pushed.
func (r *RpcResult) Effects() []*Update {
	switch result := r.GetResult().(type) {
	case *RpcResult_SendMessage:
		return result.SendMessage.GetUpdates()
	case *RpcResult_ForwardMessages:
		return result.ForwardMessages.GetUpdates()
	case *RpcResult_EditMessage:
		return result.EditMessage.GetUpdates()
	case *RpcResult_DeleteMessages:
		return result.DeleteMessages.GetUpdates()
	}
	return nil
}
