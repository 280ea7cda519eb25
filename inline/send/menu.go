package send

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	"inline-bridge/inline/client"
	"inline-bridge/state"
)

const (
	maxCommands    = 100
	maxDescription = 256
)

var commandName = regexp.MustCompile(`^[a-z0-9_]{1,32}$`)

// PublishCommands sets the bot's command menu in the background. A newer menu replaces one that still waits.
func (s *Sender) PublishCommands(commands []state.MenuEntry) {
	for menu := FitMenu(commands); ; {
		select {
		case s.menu <- menu:
			return
		case <-s.menu:
		}
	}
}

// FitMenu leaves out a name that Inline cannot list: cut short or respelt, it would be no command at all.
func FitMenu(entries []state.MenuEntry) []client.Command {
	menu := []client.Command{}
	for _, e := range entries {
		name := strings.ToLower(strings.TrimPrefix(strings.TrimSpace(e.Name), "/"))
		listed := slices.ContainsFunc(menu, func(c client.Command) bool { return c.Name == name })
		if commandName.MatchString(name) && !listed && len(menu) < maxCommands {
			menu = append(menu, client.Command{Name: name, Description: cmp.Or(label(e.Description, maxDescription), name)})
		}
	}
	return menu
}

func (s *Sender) publishMenus(ctx context.Context) {
	var published []client.Command
	for {
		select {
		case <-ctx.Done():
			return
		case menu := <-s.menu:
			if published != nil && slices.Equal(menu, published) {
				continue
			}
			published = menu
			if err := persist(ctx, maxTries, func() error { return s.server.SetCommands(ctx, menu) }); err != nil && ctx.Err() == nil {
				s.opts.Log.Warn("could not publish the command menu; commands still work when typed", "error", err)
				published = nil
			}
		}
	}
}
