package config

import (
	"testing"

	"inline-bridge/openclaw/protocol"
)

func TestStreamingSpellings(t *testing.T) {
	for settings, want := range map[string]string{
		``:                           "",
		`streaming: true`:            "partial",
		`streaming: false`:           "off",
		`streaming: "Progress"`:      "progress",
		`streaming: {mode: "block"}`: "block",
		`streamMode: "block"`:        "block",
		`streamViaEditMessage: true`: "partial",
		`streaming: "off", streamMode: "partial", streamViaEditMessage: true`: "off",
	} {
		equal(t, load(t, inline(settings), "").Agent.Drafts, want)
	}
	for _, settings := range []string{
		`blockStreaming: true, blockStreamingCoalesce: {idleMs: 0}, draftChunk: {minChars: 9}`,
		`blockStreaming: false, streaming: {block: {enabled: true, coalesce: {idleMs: 0}}, preview: {chunk: {minChars: 9}}}`,
	} {
		want := Agent{Blocks: new(true), Coalesce: protocol.Chunking{IdleMs: new(0)}, DraftChunk: protocol.Chunking{MinChars: 9}}
		equal(t, load(t, inline(settings), "").Agent, want)
	}
	wantWarnings(t, load(t, inline(`streaming: {progress: {maxLines: 3}}`), ""), "streaming.progress.maxLines: unsupported")
}

func TestApprovers(t *testing.T) {
	for list, want := range map[string][]string{`[]`: nil, `[7, "user:8"]`: {"7", "8"}, `["@name"]`: {"0"}} {
		a := load(t, inline(`execApprovals: {approvers: `+list+`}`), "")
		equal(t, a.AgentSettings().Approvals.Approvers, want)
		equal(t, a.Access.Approvers.Set, want != nil)
	}
}

func TestBadAgentKeys(t *testing.T) {
	sandbox(t)
	for settings, want := range map[string]string{
		`execApprovals: {approvers: ["*"]}`: "must name people by id",
		`execApprovals: {aprovers: [7]}`:    "did you mean approvers?",
		`defaultTo: "lounge"`:               "must be chat:ID or user:ID",
		`streaming: "fast"`:                 "partial",
	} {
		_, err := Load(Options{Path: write(t, "bridge.json5", inline(settings))})
		wantError(t, err, want)
	}
}
