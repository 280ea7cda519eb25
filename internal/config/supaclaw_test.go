package config

import (
	"testing"
	"time"
)

const database = `supabaseUrl: "http://127.0.0.1:1", supabaseKey: "SECRET", agentId: "clawd", `

func supaclawSandbox(t *testing.T) {
	sandbox(t)
	t.Setenv("OPENAI_BASE_URL", "")
	t.Setenv("GEMINI_API_KEY", "")
}

func TestSupaclawFileAsPeopleSaveIt(t *testing.T) {
	supaclawSandbox(t)
	equal(t, load(t, inline(``), "").Supaclaw, nil)
	want := load(t, inline(`supaclaw: {`+database+`flushIntervalMs: 200}`), "").Supaclaw
	equal(t, want.FlushEvery, 200*time.Millisecond)
	for _, text := range []string{
		`{"supabaseUrl": "http://127.0.0.1:1", "supabaseKey": "SECRET", "agentId": "clawd", "flushIntervalMs": 200, "openaiApiKey": null, "theirs": 1}`,
		"\uFEFF{\r\n// mine\r\n\"SupabaseURL\": \"http://127.0.0.1:1/rest/v1/\", \"supabaseKey\": \" SECRET\\n\",\r\n\"agentId\": \"clawd\", \"flushIntervalMs\": \"200\",}\r\n",
	} {
		write(t, ".supaclaw.json", text)
		a := load(t, inline(`supaclaw: {configPath: "~/.supaclaw.json"}`), "")
		equal(t, a.Supaclaw, want)
		wantWarnings(t, a)
	}
}

func TestSupaclawBlockWins(t *testing.T) {
	supaclawSandbox(t)
	write(t, ".supaclaw.json", `{`+database+`autoRemember: true, embeddingProvider: "voyage", minRememberLength: 9}`)
	s := load(t, inline(`supaclaw: {configPath: ".supaclaw.json", agentId: "mine", autoRemember: false, embeddingProvider: "none"}`), "").Supaclaw
	equal(t, []any{s.AgentID, s.AutoRemember, s.Embedder, s.MinRemember, s.Recall.Enabled}, []any{"mine", false, "", 9, false})
}

func TestBadSupaclawKeys(t *testing.T) {
	supaclawSandbox(t)
	for block, want := range map[string]string{
		``: "needs supabaseUrl",
		`supabaseUrl: "http://127.0.0.1:1", agentId: "a"`:          "needs supabaseKey",
		`supabaseUrl: "http://127.0.0.1:1", supabaseKey: "SECRET"`: "needs agentId",
		`configPath: "absent.json"`:                                "cannot read",
		database + `messageFilter: {skipPatterns: ["a(?=b)"]}`:     "RE2",
		database + `recall: {mode: "semantic"}`:                    "needs an embeddingProvider",
		database + `rememberImportance: 2`:                         "from 0 to 1",
		database + `openaiApiKey: "SECRET SECRET"`:                 "copy the key again",
	} {
		_, err := Load(Options{Path: write(t, "bridge.json5", inline(`supaclaw: {`+block+`}`))})
		wantError(t, err, want)
	}
}
