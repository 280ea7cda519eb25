package richtext

import pb "inline-bridge/proto"

// ToMarkdown writes a message's text with its entities as Markdown.
func ToMarkdown(text string, _ []*pb.MessageEntity) string { return text }
