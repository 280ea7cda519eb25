package supaclaw

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode"

	"inline-bridge/internal/clip"
	"inline-bridge/internal/config"
)

const (
	maxWords   = 32
	candidates = 60 // of a keyword search, which are then ranked here
	// The database takes an agent's nearest memories first and applies our scope after, so it is asked for many.
	nearest       = 2000
	bytesPerToken = 4 // supaclaw's own estimate, in bytes so that it holds for other scripts too
	heading       = "## Relevant Memories"
)

// Memory is one that a search found.
type Memory struct {
	ID         string  `json:"id"`
	Scope      string  `json:"user_id"`
	Category   string  `json:"category"`
	Content    string  `json:"content"`
	Importance float64 `json:"importance"`
}

// Recall gives the memories of exactly this scope that bear on the text, in supaclaw's format, or nothing.
func (c *Client) Recall(ctx context.Context, scope, text string) (string, error) {
	settings := c.settings.Recall
	ctx, cancel := context.WithTimeout(ctx, settings.Timeout)
	defer cancel()
	found, err := c.Search(ctx, cmp.Or(scope, "none"), text, settings)
	return format(found, settings.MaxTokens*bytesPerToken), err
}

// Search finds the best memories of one scope, or of all if that is empty. If half of a hybrid search fails, it gives
// what the other half found, with the error.
func (c *Client) Search(ctx context.Context, scope, text string, how config.Recall) ([]Memory, error) {
	if how.Mode == "semantic" && c.settings.Embedder == "" {
		return nil, errors.New("a semantic search needs an embeddingProvider and its key")
	}
	if strings.TrimSpace(text) == "" {
		return nil, nil
	}
	var byWords, byMeaning []Memory
	var wordsErr, meaningErr error
	var searches sync.WaitGroup
	if how.Mode != "keyword" && c.settings.Embedder != "" {
		searches.Go(func() { byMeaning, meaningErr = c.searchMeaning(ctx, scope, storable(text), how) })
	}
	if how.Mode != "semantic" {
		byWords, wordsErr = c.searchWords(ctx, scope, text)
	}
	searches.Wait()

	// The weights are supaclaw's. They apply to ranks, since the two searches' scores have no common scale.
	scores, found := map[string]float64{}, slices.Concat(byMeaning, byWords)
	for weight, ranked := range map[float64][]Memory{0.7: byMeaning, 0.3: byWords} {
		for rank, m := range ranked {
			scores[m.ID] += weight / float64(rank+2)
		}
	}
	slices.SortFunc(found, func(a, b Memory) int { return cmp.Or(cmp.Compare(scores[b.ID], scores[a.ID]), cmp.Compare(a.ID, b.ID)) })
	seen := map[string]bool{}
	found = slices.DeleteFunc(found, func(m Memory) bool {
		repeat := seen[m.Content]
		seen[m.Content] = true
		return repeat || scope != "" && m.Scope != scope
	})
	return found[:min(how.Limit, len(found))], errors.Join(wordsErr, meaningErr)
}

// current reads memories that match the filters, are in scope, and are neither expired nor archived.
func (c *Client) current(ctx context.Context, scope string, filters url.Values) (found []Memory, err error) {
	schema, err := c.knownSchema(ctx, Memories)
	if err != nil {
		return nil, err
	}
	filters.Set("select", "id,user_id,category,content,importance")
	filters.Set("agent_id", "eq."+c.settings.AgentID)
	filters.Set("or", "(expires_at.is.null,expires_at.gt."+time.Now().UTC().Format(time.RFC3339)+")")
	if scope != "" {
		filters.Set("user_id", "eq."+scope)
	}
	if schema.Archives {
		filters.Set("archived_at", "is.null")
	}
	err = c.rest(ctx, http.MethodGet, "memories", filters, "", nil, &found)
	return found, err
}

// wordsOf keeps only letters and digits, so that nothing in the text is an operator.
func wordsOf(text string) (words []string) {
	for word := range strings.FieldsFuncSeq(strings.ToLower(clip.Bytes(text, embeddedBytes)), func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !unicode.IsMark(r)
	}) {
		if word != "or" && len(word) > 1 && len(word) <= 64 && !slices.Contains(words, word) {
			words = append(words, word)
		}
	}
	return words
}

func (c *Client) searchWords(ctx context.Context, scope, text string) ([]Memory, error) {
	words := wordsOf(text)
	slices.SortStableFunc(words, func(a, b string) int { return len(b) - len(a) }) // longer ones say more
	if words = words[:min(maxWords, len(words))]; len(words) == 0 {
		return nil, nil
	}
	found, err := c.current(ctx, scope, url.Values{
		"content": {"wfts(english)." + strings.Join(words, " or ")}, "order": {"importance.desc,created_at.desc"}, "limit": {strconv.Itoa(candidates)},
	})
	// REST cannot rank. A word counts for more the fewer candidates have it; its beginning stands in for its stem.
	scores, contents := map[string]float64{}, make([]string, len(found))
	for i, m := range found {
		contents[i] = strings.ToLower(m.Content)
	}
	for _, word := range words {
		var having []string
		for i, content := range contents {
			if strings.Contains(content, clip.Bytes(word, max(4, len(word)-2))) {
				having = append(having, found[i].ID)
			}
		}
		for _, id := range having {
			scores[id] += float64(min(len(word), 6)) / float64(len(having))
		}
	}
	slices.SortStableFunc(found, func(a, b Memory) int { return cmp.Compare(scores[b.ID], scores[a.ID]) })
	return found, err
}

func (c *Client) searchMeaning(ctx context.Context, scope, text string, how config.Recall) ([]Memory, error) {
	vectors, err := c.vectors(ctx, []string{text})
	if err != nil {
		return nil, err
	}
	query := url.Values{"select": {"id,user_id,similarity"}, "order": {"similarity.desc"}, "limit": {strconv.Itoa(min(3*how.Limit, 100))}}
	if scope != "" {
		query.Set("user_id", "eq."+scope)
	}
	var near []Memory
	err = c.rest(ctx, http.MethodPost, "rpc/match_memories", query, "", map[string]any{
		"query_embedding": vectors[0], "match_threshold": how.MinSimilarity, "match_count": nearest, "p_agent_id": c.settings.AgentID,
	}, &near)
	if len(near) == 0 {
		return nil, err
	}
	// Each schema's function hides only one of expired and archived rows.
	ids := make([]string, len(near))
	for i, m := range near {
		ids[i] = m.ID
	}
	found, err := c.current(ctx, scope, url.Values{"id": {oneOf(ids)}})
	slices.SortFunc(found, func(a, b Memory) int { return slices.Index(ids, a.ID) - slices.Index(ids, b.ID) })
	return found, err
}

// format keeps each memory to one line and each category to one word, so that neither can pose as another entry.
func format(memories []Memory, room int) string {
	const cut, shortest = "…", 40
	block := heading
	for _, m := range memories {
		category := strings.Map(func(r rune) rune {
			if unicode.IsLetter(r) || unicode.IsDigit(r) || r == '_' || r == '-' {
				return r
			}
			return -1
		}, clip.Bytes(m.Category, 40))
		content := strings.FieldsFunc(m.Content, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) })
		line := fmt.Sprintf("\n- [%s] %s", cmp.Or(category, "general"), strings.Join(content, " "))
		if left := room - len(block); len(line) <= left {
			block += line
		} else if left >= shortest {
			block += clip.Bytes(line, left-len(cut)) + cut
		}
	}
	if block == heading {
		return ""
	}
	return block
}
