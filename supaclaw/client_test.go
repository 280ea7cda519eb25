package supaclaw

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"inline-bridge/internal/config"
)

func TestOnlyAJWTIsABearer(t *testing.T) {
	for key, bearer := range map[string]string{"sb_secret_abc": "", "eyJh.eyJi.c2ln": "Bearer eyJh.eyJi.c2ln"} {
		c, s := newClient()
		c.settings.Key = config.Secret(key)
		if err := c.insert(t.Context(), "sessions", []int{}); err != nil {
			t.Fatal(err)
		}
		if header := s.calls[0].header; header.Get("apikey") != key || header.Get("Authorization") != bearer {
			t.Errorf("%s: %v", key, header)
		}
	}
}

func TestRefusals(t *testing.T) {
	for _, r := range []struct {
		status        int
		code, message string
		parks         bool
	}{
		{503, "PGRST001", "", false},
		{500, "57014", "", false},
		{540, "", "", false},
		{401, "", "Invalid API key sb_secret_KEY", false},
		{403, "42501", "", false},
		{400, "42703", "", false},
		{400, "PGRST204", "", false},
		{400, "PGRST100", "failed to parse filter (private)", false},
		{400, "42601", `syntax error in tsquery: "private"`, false},
		{400, "22P02", `invalid input: "private, expected 3 dimensions"`, true},
		{400, "P0001", "no private things", true},
		{400, "23514", "", true},
		{500, "54000", "", true},
		{413, "", "", true},
	} {
		c, _ := newClient()
		body, _ := json.Marshal(map[string]string{"code": r.code, "message": r.message, "details": "private"})
		err := c.refusal("Supabase", r.status, body)
		if aboutTheData(err) != r.parks || strings.Contains(err.Error(), "private") || strings.Contains(err.Error(), "KEY") {
			t.Errorf("%+v: %v", r, err)
		}
	}
}

func TestWhatAPartlyMadeDatabaseLacks(t *testing.T) {
	for _, r := range []struct {
		table, code string
		want        []string
	}{
		{"messages", noPrivilege, []string{Grants}},
		{"messages", "PGRST205", []string{Messages, Grants}},
		{"sessions", "42P01", []string{Sessions, ExternalKey, Grants}},
		{"match_memories", "PGRST202", []string{Search}},
	} {
		c, s := newClient()
		s.refusing(refuseIf(r.table, "", 404, r.code))
		if schema, err := c.Probe(t.Context()); err != nil || !slices.Equal(schema.Missing, r.want) {
			t.Errorf("%+v: %q, %v", r, schema.Missing, err)
		}
	}
}
