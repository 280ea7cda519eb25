package setup

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"inline-bridge/internal/config"
)

// planSupaclaw offers a supaclaw file from the agent's workspace. It sends conversations elsewhere, so it is never assumed.
func (r *run) planSupaclaw() {
	workspace, _ := r.file.Value("agents", "defaults", "workspace").(string)
	if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(workspace, "~/") {
		workspace = filepath.Join(home, workspace[1:])
	}
	path := filepath.Join(cmp.Or(workspace, filepath.Join(config.OpenClawStateDir(), "workspace")), ".supaclaw.json")
	if _, err := os.Stat(path); err != nil || r.isSet(at(channelPath, "supaclaw")) || r.isSet(at(r.level(), "supaclaw")) {
		return
	}
	if r.Supaclaw != nil && r.Supaclaw("Log this bot's conversations to the supaclaw database in "+path+"?") {
		r.set(at(r.level(), "supaclaw", "configPath"), path, "conversations are logged to that database")
	} else {
		r.note("%s was found. To log conversations to its database, run setup again with --supaclaw.", path)
	}
}
