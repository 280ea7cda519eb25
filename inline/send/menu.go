package send

import "inline-bridge/state"

// PublishCommands sets the bot's command menu in the background. A newer menu replaces one that still waits.
func (s *Sender) PublishCommands(commands []state.MenuEntry) {
	for {
		select {
		case s.menu <- commands:
			return
		case <-s.menu:
		}
	}
}
