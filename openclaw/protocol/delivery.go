package protocol

// The daemon's requests that concern what OpenClaw says.
const (
	MethodConfigure = "configure" // Settings
	MethodMenu      = "menu"      // nothing → Menu
	MethodFetch     = "fetch"     // Fetch → Chunk
)

// Delivery is a message from OpenClaw. It stays in the spool until the daemon says to forget its name.
type Delivery struct {
	Name    string     `json:"name"`
	Key     string     `json:"key"` // the same each time that OpenClaw sends this message
	To      string     `json:"to"`
	Text    string     `json:"text,omitempty"`
	ReplyTo string     `json:"replyTo,omitempty"`
	Silent  bool       `json:"silent,omitempty"`
	Buttons [][]Button `json:"buttons,omitempty"`

	File    *File  `json:"file,omitempty"`    // no further Delivery comes until this one is forgotten
	Omitted string `json:"omitted,omitempty"` // why the file that belongs here is missing

	Failure bool   `json:"failure,omitempty"` // it stands for an error, whose text is withheld
	Cause   string `json:"cause,omitempty"`

	Reset string `json:"reset,omitempty"` // it is no message, but says that the session with this key has started afresh

	Draft bool `json:"draft,omitempty"` // it is the answer so far: it has no name or key, and is not spooled
}

// Why a file is omitted.
const (
	FileTooLarge   = "size"
	FileMissing    = "missing"
	FileRefused    = "refused"
	FileUnreadable = "unreadable"
)

// Why a turn has failed, where that is known.
const (
	CauseContext = "context"
	CauseBusy    = "busy"
	CauseBilling = "billing"
	CauseAuth    = "auth"
	CauseRefused = "refused"
	CauseTimeout = "timeout"
)

// Button has a label and one of the other fields.
type Button struct {
	Label string `json:"label"`
	Value string `json:"value,omitempty"`
	URL   string `json:"url,omitempty"`
}

// File is one that the plugin has loaded and keeps beside its spool.
type File struct {
	ID         string `json:"id"`
	Name       string `json:"name,omitempty"`
	MIME       string `json:"mime,omitempty"`
	AsDocument bool   `json:"asDocument,omitempty"`
	AsVoice    bool   `json:"asVoice,omitempty"`
}

// Fetch asks for the next piece of a File.
type Fetch struct {
	ID     string `json:"id"`
	Offset int64  `json:"offset"`
	Size   int    `json:"size"` // the most to send
}

// Chunk is a piece of a File. An empty one is its end.
type Chunk struct {
	Data []byte `json:"data"`
}

// Fetched is a Forget of a Delivery with a File. Its answer follows the deliveries that have waited behind that one.
type Fetched struct {
	Forget
	Resume bool `json:"resume"`
}

// Menu lists OpenClaw's commands.
type Menu struct {
	Commands []Command `json:"commands"`
}

// Command is one of them.
type Command struct {
	Name        string `json:"name"`
	Description string `json:"description"`
}

// Settings is the part of an account's configuration that the plugin acts on. It keeps them while no daemon runs.
type Settings struct {
	Drafts        string   `json:"drafts,omitempty"` // off, partial, block or progress
	DraftChunk    Chunking `json:"draftChunk,omitzero"`
	ProgressLabel string   `json:"progressLabel,omitempty"`
	Blocks        *bool    `json:"blocks,omitempty"` // post an answer in several messages; nil leaves it to OpenClaw
	Coalesce      Chunking `json:"coalesce,omitzero"`

	MediaMax  int64  `json:"mediaMax,omitempty"` // bytes
	DefaultTo string `json:"defaultTo,omitempty"`

	NativeCommands *bool `json:"nativeCommands,omitempty"` // nil leaves it to OpenClaw
	NativeSkills   *bool `json:"nativeSkills,omitempty"`

	Actions map[string]bool `json:"actions,omitempty"` // the groups of tools that are switched on or off

	Approvals Approvals `json:"approvals"`
}

// Chunking says where a stream of text is cut.
type Chunking struct {
	MinChars        int    `json:"minChars,omitempty"`
	MaxChars        int    `json:"maxChars,omitempty"`
	IdleMs          *int   `json:"idleMs,omitempty"`
	BreakPreference string `json:"breakPreference,omitempty"`
}

// Approvals says who is asked when the agent needs leave, and where.
type Approvals struct {
	Off           bool     `json:"off,omitempty"`
	Approvers     []string `json:"approvers"` // nil means OpenClaw's owners
	AgentFilter   []string `json:"agentFilter,omitempty"`
	SessionFilter []string `json:"sessionFilter,omitempty"`
	Target        string   `json:"target,omitempty"` // dm, channel or both
}
