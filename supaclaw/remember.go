package supaclaw

import (
	"cmp"
	"context"
	"errors"
	"time"

	"inline-bridge/state"
)

const (
	memoryBytes    = 16_000 // far below what overflows the full-text index
	memoriesAtOnce = 32
)

type memoryRow struct {
	ID         string         `json:"id"`
	AgentID    string         `json:"agent_id"`
	UserID     string         `json:"user_id"`
	Category   string         `json:"category"`
	Content    string         `json:"content"`
	Importance float64        `json:"importance"`
	Session    *string        `json:"source_session_id"`
	CreatedAt  time.Time      `json:"created_at"`
	Embedding  *string        `json:"embedding"`
	Metadata   map[string]any `json:"metadata"`
}

func (l *Log) remember(ctx context.Context) (more bool, err error) {
	chores, err := l.next(state.MemoryLane, memoriesAtOnce)
	if len(chores) == 0 {
		return false, err
	}
	if _, err := l.knownSchema(ctx, Memories); err != nil {
		return false, err
	}
	return true, l.isolating(ctx, chores, l.writeMemories)
}

func (l *Log) writeMemories(ctx context.Context, chores []state.Chore) error {
	rows, texts := make([]memoryRow, len(chores)), make([]string, len(chores))
	for i, c := range chores {
		texts[i] = storable(c.Text)
		rows[i] = memoryRow{
			ID: l.idOf("memory", c.Key), AgentID: l.settings.AgentID, UserID: c.Scope, Category: "conversation", Content: texts[i],
			Importance: l.settings.Importance, Session: &c.SessionID, CreatedAt: c.At, Metadata: metadataOf(c),
		}
		rows[i].Metadata["role"] = role(c.Said)
	}
	if l.settings.Embedder != "" {
		vectors, err := l.vectors(ctx, texts)
		if err != nil {
			return err
		}
		for i := range rows {
			rows[i].Embedding, rows[i].Metadata["embeddingModel"] = &vectors[i], l.settings.EmbeddingModel
		}
	}
	err := l.insert(ctx, "memories", rows)
	if hasCode(err, foreignKeyViolation) && len(rows) == 1 { // its session has been cleaned up
		rows[0].Session = nil
		err = l.insert(ctx, "memories", rows)
	}
	if hasCode(err, "22") && dimensionsWanted.MatchString(err.Error()) { // the column has been changed
		l.forgetSchema()
		return errors.New(err.Error())
	} else if err != nil {
		return err
	}
	return l.store.Update(func(tx *state.Tx) {
		for _, chore := range chores {
			tx.RemoveChore(&chore)
		}
	})
}

func (c *Client) vectors(ctx context.Context, texts []string) ([]string, error) {
	schema, err := c.knownSchema(ctx, Memories)
	if err != nil {
		return nil, err
	}
	return c.embed(ctx, texts, cmp.Or(schema.Dimensions, defaultDimensions))
}

// TryEmbedding shows whether the model gives vectors that the database would take.
func (c *Client) TryEmbedding(ctx context.Context) error {
	_, err := c.vectors(ctx, []string{"a test"})
	return err
}
