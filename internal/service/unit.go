package service

import (
	"cmp"
	_ "embed"
	"os/user"
	"regexp"
	"strings"
)

//go:embed unit.service
var unitText string

// Homes and /tmp stay visible, since the plugin's socket may be in either. A socket works on a read-only mount.
const systemSandbox = `
CapabilityBoundingSet=
PrivateDevices=yes
PrivateIPC=yes
ProtectClock=yes
ProtectControlGroups=yes
ProtectHostname=yes
ProtectKernelLogs=yes
ProtectKernelModules=yes
ProtectKernelTunables=yes
ProtectProc=invisible
`

const credentialStore = "/etc/credstore"

func storedCredential(account string) string { return "inline-bridge." + account }

// Template is inline-bridge@.service for a package. The system's one runs as the user openclaw.
func Template(program string, system bool) string {
	return unit(instance{Options: Options{Account: "%i", Program: program, System: system}, owner: &user.User{Username: "openclaw"}})
}

func unit(in instance) string {
	command := in.command("run")
	if strings.ContainsAny(in.Program, `"'\`) { // systemd refuses these in the program's path, but not in an argument
		command = append(Command{"/bin/sh", "-c", `exec "$@"`, "sh"}, command...)
	}
	command[0] = ":" + command[0] // no variables are expanded
	for i, word := range command {
		if word != "%i" {
			command[i] = quote(word)
		}
	}
	settings := []string{"ExecStart=" + strings.Join(command, " ")}
	for _, variable := range in.environment() {
		settings = append(settings, "Environment="+quote(variable))
	}
	credential, sandbox, target := strings.ReplaceAll(in.Credential, "%", "%%"), "", "default.target"
	if in.System {
		settings = append(settings, "# The user who runs OpenClaw: nobody else can reach the plugin's socket.", "User="+in.owner.Username)
		credential = cmp.Or(credential, storedCredential("%i")) // looked for in the store, and may be missing
		sandbox, target = systemSandbox+"ProtectSystem=full\n", "multi-user.target"
		if in.StateDir != "" { // a template cannot name the user's home
			sandbox = systemSandbox + "ProtectSystem=strict\nProtectHome=read-only\nReadWritePaths=" + quote(in.StateDir) + "\n"
		}
	}
	if credential != "" {
		settings = append(settings, "LoadCredential=inline-token:"+credential)
	}
	return strings.NewReplacer("{settings}", strings.Join(settings, "\n"), "{sandbox}", sandbox, "{target}", target).Replace(unitText)
}

var (
	escape   = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "%", "%%")
	unescape = strings.NewReplacer(`\\`, `\`, `\"`, `"`, "%%", "%")
	setting  = regexp.MustCompile(`(?m)^(?:ExecStart|Environment)=(.*)`)
	unitWord = regexp.MustCompile(`"((?:[^"\\]|\\.)*)"|(\S+)`)
)

func quote(word string) string {
	if plainWord.MatchString(word) {
		return word
	}
	return `"` + escape.Replace(word) + `"`
}

func unitWords(text string) (words []string) {
	for _, line := range setting.FindAllStringSubmatch(text, -1) {
		for _, word := range unitWord.FindAllStringSubmatch(line[1], -1) {
			words = append(words, unescape.Replace(word[1]+word[2]))
		}
	}
	return words
}
