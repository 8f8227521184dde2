package slack

import (
	"strings"

	"github.com/slack-go/slack"

	"saltgate/internal/features/chat"
	"saltgate/internal/features/chat/card"
)

// Response returns a message as the answer to a command, or for its reply URL.
func Response(m chat.Message) *slack.WebhookMessage {
	response := &slack.WebhookMessage{
		ResponseType: slack.ResponseTypeEphemeral, Text: notification(m), Blocks: &slack.Blocks{BlockSet: blocks(m)},
		UnfurlLinks: new(false), UnfurlMedia: new(false),
	}
	if m.Public {
		response.ResponseType = slack.ResponseTypeInChannel
	}
	return response
}

func content(m chat.Message) []slack.MsgOption {
	return []slack.MsgOption{slack.MsgOptionText(notification(m), false), slack.MsgOptionBlocks(blocks(m)...)}
}

var escapes = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

// notification is the one part of a message that Slack reads as markup.
func notification(m chat.Message) string {
	return escapes.Replace(card.Quiet(card.Clip(m.Card[0].Plain(), 300)))
}

// blocks uses rich text, in which a mention is an element of its own and text is only ever text.
func blocks(m chat.Message) []slack.Block {
	var parts []slack.RichTextElement
	var run []slack.RichTextSectionElement
	for i, block := range m.Card {
		for _, span := range block.Spans {
			if span.Text != "" { // Slack refuses an empty one
				run = append(run, element(span))
			}
		}
		if i+1 < len(m.Card) && m.Card[i+1].Kind == block.Kind {
			run = append(run, element(card.Span{Text: "\n"}))
			continue
		}
		switch {
		case run == nil:
		case block.Kind == card.Quotation:
			parts = append(parts, &slack.RichTextQuote{Type: slack.RTEQuote, Elements: run})
		case block.Kind == card.Listing:
			parts = append(parts, &slack.RichTextPreformatted{Type: slack.RTEPreformatted, Elements: run})
		default:
			parts = append(parts, slack.NewRichTextSection(run...))
		}
		run = nil
	}
	all := []slack.Block{slack.NewRichTextBlock("", parts...)}
	if len(m.Buttons) > 0 {
		all = append(all, actions(m.Buttons))
	}
	return all
}

func element(span card.Span) slack.RichTextSectionElement {
	switch {
	case span.URL != "":
		return slack.NewRichTextSectionLinkElement(span.URL, span.Text, nil)
	case span.Style == card.Plain:
		return slack.NewRichTextSectionTextElement(span.Text, nil)
	}
	style := &slack.RichTextSectionTextStyle{Bold: span.Style == card.Strong, Code: span.Style == card.Literal}
	return slack.NewRichTextSectionTextElement(span.Text, style)
}

func actions(buttons []chat.Button) slack.Block {
	plain := func(text string) *slack.TextBlockObject {
		return slack.NewTextBlockObject(slack.PlainTextType, text, false, false)
	}
	elements := make([]slack.BlockElement, len(buttons))
	for i, b := range buttons {
		button := slack.NewButtonBlockElement(b.Name, b.Command, plain(b.Name))
		if b.Confirm != "" {
			button.Confirm = slack.NewConfirmationBlockObject(plain(b.Name+"?"), plain(b.Confirm), plain("Yes"), plain("No"))
		}
		elements[i] = button
	}
	return slack.NewActionBlock("job", elements...)
}
