package config

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"inline-bridge/internal/config/json5"
)

// Supaclaw says where conversations are logged, and what is remembered of them.
type Supaclaw struct {
	URL, AgentID string
	Key          Secret

	OpenAIURL, GeminiURL string
	OpenAIKey, GeminiKey Secret
	Embedder             string // "openai", "gemini", or empty for none
	EmbeddingModel       string
	SummarizeModel       string // empty if there is no model to ask

	FlushEvery time.Duration
	MaxBatch   int
	Filter     MessageFilter

	AutoRemember bool
	MinRemember  int
	Importance   float64
	Recall       Recall
}

// MessageFilter says which messages are left out of the log.
type MessageFilter struct {
	Patterns  []*regexp.Regexp
	Prefixes  []string
	Roles     []string
	MinLength int // in UTF-16 units, as supaclaw counts
}

// Recall says which memories are put before a turn.
type Recall struct {
	Enabled       bool
	Mode          string // keyword, semantic or hybrid
	Limit         int
	MaxTokens     int
	MinSimilarity float64
	Timeout       time.Duration
}

const (
	openAIURL = "https://api.openai.com/v1"
	maxBatch  = 5000
	maxRecall = 100
)

// DefaultSupaclaw gives the settings that a supaclaw block starts from.
func DefaultSupaclaw() *Supaclaw {
	return &Supaclaw{
		OpenAIURL: openAIURL, GeminiURL: "https://generativelanguage.googleapis.com/v1beta", SummarizeModel: "gpt-4o-mini",
		FlushEvery: 5 * time.Second, MaxBatch: 500, MinRemember: 50, Importance: 0.5,
		Filter: MessageFilter{Patterns: []*regexp.Regexp{regexp.MustCompile(`^\s*(NO_REPLY|HEARTBEAT_OK)\s*$`)}, Prefixes: []string{"[System Message]"}},
		Recall: Recall{Mode: "hybrid", Limit: 5, MaxTokens: 500, MinSimilarity: 0.35, Timeout: 1500 * time.Millisecond},
	}
}

var supaclawKeys = []key[Supaclaw]{
	{name: "configPath", read: skip[Supaclaw]},
	{name: "batchMode", read: skip[Supaclaw]},
	{name: "supabaseUrl", read: func(r *reader, v value, s *Supaclaw) { s.URL = strings.TrimSuffix(r.baseURL(v), "/rest/v1") }},
	{name: "supabaseKey", read: func(r *reader, v value, s *Supaclaw) { s.Key = r.apiKey(v) }},
	{name: "agentId", read: func(r *reader, v value, s *Supaclaw) { s.AgentID = r.text(v) }},
	{name: "openaiApiKey", read: func(r *reader, v value, s *Supaclaw) { s.OpenAIKey = r.apiKey(v) }},
	{name: "openaiBaseUrl", read: func(r *reader, v value, s *Supaclaw) { s.OpenAIURL = r.baseURL(v) }},
	{name: "geminiApiKey", read: func(r *reader, v value, s *Supaclaw) { s.GeminiKey = r.apiKey(v) }},
	{name: "geminiBaseUrl", read: func(r *reader, v value, s *Supaclaw) { s.GeminiURL = r.baseURL(v) }},
	{name: "embeddingProvider", read: func(r *reader, v value, s *Supaclaw) {
		s.Embedder = strings.TrimPrefix(oneOf(r, v, "openai", "gemini", "none"), "none")
	}},
	{name: "embeddingModel", read: func(r *reader, v value, s *Supaclaw) { s.EmbeddingModel = r.text(v) }},
	{name: "summarizeModel", read: func(r *reader, v value, s *Supaclaw) { s.SummarizeModel = r.text(v) }},
	{name: "flushIntervalMs", read: func(r *reader, v value, s *Supaclaw) { s.FlushEvery = r.milliseconds(v, 0) }},
	{name: "maxBatchSize", read: func(r *reader, v value, s *Supaclaw) { s.MaxBatch = min(r.wholeNumber(v, 1), maxBatch) }},
	{name: "messageFilter", read: func(r *reader, v value, s *Supaclaw) { apply(r, filterKeys, match(r, filterKeys, v), &s.Filter) }},
	{name: "autoRemember", read: func(r *reader, v value, s *Supaclaw) { s.AutoRemember = r.boolean(v) }},
	{name: "minRememberLength", read: func(r *reader, v value, s *Supaclaw) { s.MinRemember = r.wholeNumber(v, 0) }},
	{name: "rememberImportance", read: func(r *reader, v value, s *Supaclaw) { s.Importance = r.fraction(v) }},
	{name: "recall", read: func(r *reader, v value, s *Supaclaw) {
		if s.Recall.Enabled = v.is(json5.Object) || r.boolean(v); v.is(json5.Object) {
			apply(r, recallKeys, match(r, recallKeys, v), &s.Recall)
		}
	}},
}

var filterKeys = []key[MessageFilter]{
	{name: "skipPatterns", read: func(r *reader, v value, f *MessageFilter) {
		f.Patterns = nil
		for _, item := range r.items(v) {
			text, _ := r.scalar(item)
			if pattern, err := regexp.Compile(text); err == nil {
				f.Patterns = append(f.Patterns, pattern)
			} else {
				r.failf(item, "%v: write it in RE2's syntax, which has no look-around or back-references", err)
			}
		}
	}},
	{name: "skipPrefixes", read: func(r *reader, v value, f *MessageFilter) {
		f.Prefixes = nil
		for _, item := range r.items(v) {
			if text, _ := r.scalar(item); text != "" {
				f.Prefixes = append(f.Prefixes, text)
			}
		}
	}},
	{name: "skipRoles", read: func(r *reader, v value, f *MessageFilter) {
		for _, item := range r.items(v) {
			f.Roles = append(f.Roles, oneOf(r, item, "user", "assistant", "system", "tool"))
		}
	}},
	{name: "minLength", read: func(r *reader, v value, f *MessageFilter) { f.MinLength = r.wholeNumber(v, 0) }},
}

var recallKeys = []key[Recall]{
	{name: "enabled", read: func(r *reader, v value, c *Recall) { c.Enabled = r.boolean(v) }},
	{name: "mode", read: func(r *reader, v value, c *Recall) { c.Mode = oneOf(r, v, RecallModes...) }},
	{name: "limit", read: func(r *reader, v value, c *Recall) { c.Limit = min(r.wholeNumber(v, 1), maxRecall) }},
	{name: "maxTokens", read: func(r *reader, v value, c *Recall) { c.MaxTokens = r.wholeNumber(v, 1) }},
	{name: "minSimilarity", read: func(r *reader, v value, c *Recall) { c.MinSimilarity = r.fraction(v) }},
	{name: "timeoutMs", read: func(r *reader, v value, c *Recall) { c.Timeout = min(r.milliseconds(v, 1), maxWait) }},
}

// RecallModes are the ways to search memories.
var RecallModes = []string{"keyword", "semantic", "hybrid"}

// supaclaw reads the block, over the file that it names. That file is supaclaw's own, so its other keys are left alone.
func (r *reader) supaclaw(block value) *Supaclaw {
	if block.is(json5.Bool) && !r.boolean(block) {
		return nil
	}
	values := match(r, supaclawKeys, block)
	if named := values["configPath"]; named.present() {
		root, err := r.parse(&source{path: r.filePath(named)})
		if err != nil {
			r.failf(named, "cannot read %q (%v): correct the path or its permissions", r.filePath(named), err)
			return nil
		}
		for _, k := range supaclawKeys {
			if v := r.find(value{layers: []layer{root}}, strings.ToLower(k.name), strings.ToLower); isSet(v) && !values[k.name].present() {
				values[k.name] = v
			}
		}
	}
	s := DefaultSupaclaw()
	if url, ok := r.variable("OPENAI_BASE_URL"); ok && !values["openaiBaseUrl"].present() {
		var err error
		if s.OpenAIURL, err = ParseBaseURL(url); err != nil {
			r.failf(block, "OPENAI_BASE_URL %v", err)
		}
	}
	apply(r, supaclawKeys, values, s)
	if missing := slices.Index([]string{s.URL, string(s.Key), s.AgentID}, ""); missing >= 0 {
		r.failf(block, "needs %s, here or in the file that configPath names", []string{"supabaseUrl", "supabaseKey", "agentId"}[missing])
	}
	r.chooseModels(s, block)
	return s
}

func (r *reader) chooseModels(s *Supaclaw, block value) {
	hasOpenAI := s.OpenAIKey != "" || s.OpenAIURL != openAIURL // a server of one's own may want no key
	if !hasOpenAI {
		s.SummarizeModel = ""
	}
	switch s.Embedder {
	case "openai":
		s.EmbeddingModel = cmp.Or(s.EmbeddingModel, "text-embedding-3-small")
		if !hasOpenAI {
			s.Embedder = ""
			r.warnf(block, `embeddingProvider is "openai" and there is no openaiApiKey, so nothing is embedded`)
		}
	case "gemini":
		fromEnvironment, _ := r.variable("GEMINI_API_KEY")
		s.EmbeddingModel, s.GeminiKey = cmp.Or(s.EmbeddingModel, "gemini-embedding-001"), cmp.Or(s.GeminiKey, Secret(fromEnvironment))
		if s.GeminiKey == "" {
			s.Embedder = ""
			r.warnf(block, `embeddingProvider is "gemini" and there is no geminiApiKey, so nothing is embedded`)
		}
	}
	if s.Recall.Enabled && s.Recall.Mode == "semantic" && s.Embedder == "" {
		r.failf(block, `recall.mode "semantic" needs an embeddingProvider and its key; "keyword" needs neither`)
	}
}

// apiKey reads a secret that goes into a header.
func (r *reader) apiKey(v value) Secret {
	text := strings.TrimSpace(r.secret(v))
	if strings.ContainsFunc(text, func(c rune) bool { return c <= ' ' || c > '~' }) {
		r.failf(v, "holds a space or an odd character: copy the key again")
	}
	return Secret(text)
}

func (r *reader) milliseconds(v value, least int) time.Duration {
	return time.Duration(r.wholeNumber(v, least)) * time.Millisecond
}

func (r *reader) fraction(v value) float64 {
	n, err := strconv.ParseFloat(r.text(v), 64)
	if err != nil || !(n >= 0 && n <= 1) {
		r.failf(v, "must be a number from 0 to 1")
	}
	return n
}
