package plugin

// The ends of the range of OpenClaw releases that the plugin is tested on. js/package.json gives OpenClaw the oldest too.
const (
	OldestOpenClaw = "2026.9.5"
	NewestOpenClaw = "2026.9.6"
)
