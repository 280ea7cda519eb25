package bridge

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"inline-bridge/inline/inlinetest"
	pb "inline-bridge/proto"
)

func TestSpacesAndRoles(t *testing.T) {
	withRig(t, setup{}, func(r *rig) {
		r.opts.Account.Actions.Groups = map[string]bool{"participants": true, "channels": true, "permissions": true}
		chat, dave := r.group(), r.inline.AddUser("Dave")
		r.start()
		u := r.asOwner(chat)
		u.fails("inline_set_role", args{"userId": "bob", "role": "admin"}, "SPACE_ADMIN_REQUIRED")
		r.inline.MakeAdmin(r.space, r.bot)
		u.fails("inline_set_role", args{"userId": "bob", "role": "king"}, "admin, member, and guest")
		for _, role := range []string{"Admin", "guest", "member"} {
			u.does("inline_set_role", args{"userId": "bob", "role": role})
			u.does("inline_members", args{"space": "Team", "query": "bob"}, `"role":"`+strings.ToLower(role))
		}
		u.does("inline_invite", args{"userId": dave.ID}, "@dave")
		u.does("inline_members", args{"space": "Team", "query": "dave"}, `"role":"member"`)
		u.does("kick", args{"userId": "dave"})
		u.does("inline_members", args{"space": "Team"}, "!@dave")

		u.does("channel-create", args{"name": "Plans"})
		u.does("channel-move", args{"target": "plans", "clearParent": true})
		u.does("channel-info", args{"target": "plans"}, `!"space":`)
		u.does("channel-move", args{"target": "plans", "guildId": "Team"})
		u.does("channel-info", args{"target": "plans"}, `"space":1`)
	})
}

func TestTheBotsLooks(t *testing.T) {
	for _, august := range []bool{false, true} {
		withRig(t, setup{inline: inlinetest.Options{August: august}}, func(r *rig) {
			r.opts.Account.Actions.Groups = map[string]bool{"profile": true}
			chat, png := r.group(), []byte("\x89PNG\r\n\x1a\npixels")
			attach := func(data []byte) int64 {
				return r.inline.Say(chat, r.alice, "", inlinetest.Attach(inlinetest.File{Kind: inlinetest.Document, Name: "me", Data: data}))
			}
			picture, text := attach(png), attach([]byte("words"))
			r.start()
			u := r.asOwner(chat)
			u.fails("inline_update_profile", nil, "give the new name")
			u.fails("inline_update_profile", args{"messageId": text}, "no picture")
			u.does("inline_update_profile", args{"name": "Heron", "messageId": picture})
			u.does("member-info", args{"userId": r.bot.ID}, "Heron")
			if photo := r.inline.Looks(r.bot).Photo; photo == nil || !bytes.Equal(photo.Data, png) {
				t.Errorf("the photo is %v", photo)
			}

			u.fails("inline_bot_commands", args{"commands": []string{"/no-dashes here"}}, "underscores")
			u.does("inline_bot_commands", args{"commands": []string{"/brew makes tea, or coffee", "Stop: ends it"}})
			u.does("inline_bot_commands", nil, `["/brew makes tea, or coffee","/stop ends it"]`)
			u.does("inline_bot_commands", args{"remove": true})
			u.does("inline_bot_commands", nil, "!brew")

			r.asMember(chat).does("inline_typing", args{"activity": "recording-voice"})
			if !slices.ContainsFunc(r.inline.Typing(chat), func(t inlinetest.Typing) bool { return t.Action == pb.UpdateComposeAction_RECORDING_VOICE }) {
				t.Error("the activity was not shown")
			}
			u.fails("inline_bot_presence", args{"mood": "sulking"}, "One of idle")
			wave := args{"mood": "waving", "message": "hello"}
			if !august {
				u.fails("inline_bot_presence", wave, "does not have that feature")
				return
			}
			r.asMember(chat).does("inline_bot_presence", wave)
			u.does("inline_bot_avatar", args{"messageId": picture, "name": "Heron"})
			if looks := r.inline.Looks(r.bot); looks.Avatar == nil || looks.Presence.GetKind() != pb.BotPresenceState_WAVING || looks.Presence.GetComment() != "hello" {
				t.Errorf("the bot looks %+v", looks)
			}
			if u.does("inline_bot_avatar", args{"remove": true}); r.inline.Looks(r.bot).Avatar != nil {
				t.Error("the avatar has stayed")
			}
		})
	}
}
