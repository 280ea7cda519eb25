package config

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestIncludesMergeAsOpenClawDoes(t *testing.T) {
	sandbox(t)
	write(t, "parts/a.json5", `{allowFrom: [1], dmPolicy: "open", textChunkLimit: 10, groups: {"5": {requireMention: false}}}`)
	write(t, "parts/b.json5", `{allowFrom: {$include: "people.json5"}, dmPolicy: "allowlist", groups: {"5": {allowFrom: [9]}}}`)
	write(t, "parts/people.json5", `[2]`)
	write(t, "root.json5", inline(`$include: ["parts/a.json5", "./parts/b.json5"], allowFrom: [3], textChunkLimit: 20`))
	a := load(t, `{$include: "root.json5"}`, "")
	equal(t, a.TextChunkLimit, 20)
	equal(t, a.Access, Access{
		DMPolicy: Allowlist, AllowFrom: people(1, 2, 3), RequireMention: true,
		Groups: map[int64]Group{5: {RequireMention: new(false), AllowFrom: people(9)}},
	})
	wantWarnings(t, a)
}

func TestIncludeErrors(t *testing.T) {
	dir := sandbox(t)
	outside := write(t, "outside.json5", "{}")
	write(t, "etc/loop.json5", `{$include: "loop.json5"}`)
	write(t, "etc/bad.json5", "{\n\ndmPolicy: 1}")
	write(t, "etc/broken.json5", "{\n,}")
	write(t, "etc/list.json5", "[]")
	write(t, "etc/wide.json5", "{$include: ["+strings.Repeat("'list.json5',", 300)+"]}")
	for i := range 12 {
		write(t, fmt.Sprintf("etc/%d", i), fmt.Sprintf("{$include: '%d'}", i+1))
	}
	equal(t, os.Symlink(outside, filepath.Join(dir, "etc/link.json5")), nil)
	try := func(include string) error {
		_, err := Load(Options{Path: write(t, "etc/main.json5", inline("$include: "+include))})
		return err
	}
	for include, want := range map[string]string{
		"'missing'":                   "main.json5:1: channels.inline.$include: cannot read",
		"'loop.json5'":                "includes itself",
		"'bad.json5'":                 "bad.json5:3: channels.inline.dmPolicy",
		"'broken.json5'":              "broken.json5:2: expected a key",
		"'list.json5', enabled: true": "must hold an object",
		"'wide.json5'":                "more than 256 files",
		"'0'":                         "more than 10 deep",
		"'../outside.json5'":          "outside the configuration's folder",
		"'link.json5'":                "outside the configuration's folder",
		"7":                           "must be a path",
	} {
		wantError(t, try(include), want)
	}
	t.Setenv("OPENCLAW_INCLUDE_ROOTS", dir)
	equal(t, try("'../outside.json5'"), nil)
}

func TestVariables(t *testing.T) {
	sandbox(t)
	t.Setenv("ID_A", "1")
	write(t, ".openclaw/.env", "\ufeff# ids\r\nID_A=91\r\nnot an assignment\r\nexport ID_B = \"2\" # Bo\r\nID_C=3 # Cy\r\nODD='a#$ID_A'\r\n")
	a := load(t, `{env: {ID_B: "92", ID_D: "4", vars: {ID_E: "5"}}, channels: {inline: {
		allowFrom: ["${ID_A}", "user:${ID_B}", "${ID_C}", "${ID_D}${ID_E}"], token: "${ODD}|$${ID_A}|${lower}"}}}`, "")
	equal(t, a.Access.AllowFrom, people(1, 2, 3, 45))
	equal(t, string(a.Token), "a#$ID_A|${ID_A}|${lower}")

	t.Setenv("LARGE", strings.Repeat("a", 100_000))
	_, err := Load(Options{Path: write(t, "bridge.json5", inline("dmPolicy: '"+strings.Repeat("${LARGE}", 10_000)+"'"))})
	wantError(t, err, "over the limit")
}
