package card

import (
	"regexp"
	"strings"
)

const zeroWidthSpace = "\u200b"

var (
	// mention matches up to the place where some platform's mention can be broken: @channel and
	// @name, and Slack's <!channel>, <@U1> and <#C1>, which work even inside code.
	mention = regexp.MustCompile(`(^|[^\pL\pN])@+|<[!@#]`)

	// prose also breaks addresses, which a server would fetch for a preview.
	prose = strings.NewReplacer(
		`\`, `\\`, "`", "\\`", "*", `\*`, "_", `\_`, "[", `\[`, "]", `\]`, "<", `\<`, "&", `\&`, "~", `\~`, "|", `\|`, "$", `\$`,
		"://", ":"+zeroWidthSpace+"//",
	)
	bareAddress = regexp.MustCompile(`(?i)(www\d{0,3})\.`)
	backticks   = regexp.MustCompile("`+")
)

// Quiet returns a text that mentions nobody, on any platform and in any markup. It looks the same.
func Quiet(text string) string {
	return mention.ReplaceAllStringFunc(text, func(found string) string {
		return strings.NewReplacer("@", "@"+zeroWidthSpace, "<", "<"+zeroWidthSpace).Replace(found)
	})
}

// Markdown writes the card as CommonMark that mentions nobody.
func (c Card) Markdown() string {
	var out strings.Builder
	for i, block := range c {
		if i > 0 && block.Kind == Paragraph && c[i-1].Kind == Quotation { // or the quote would go on
			out.WriteString("\n")
		}
		if block.Kind == Listing {
			text := Quiet(block.Plain())
			fence := fenceFor(text, 3)
			out.WriteString(fence + "\n" + text + "\n" + fence + "\n")
			continue
		}
		if block.Kind == Quotation {
			out.WriteString("> ")
		}
		for _, span := range block.Spans {
			out.WriteString(span.markdown())
		}
		if i+1 < len(c) && c[i+1].Kind == block.Kind {
			out.WriteString("  ") // a line break
		}
		out.WriteString("\n")
	}
	return out.String()
}

func (s Span) markdown() string {
	text := Quiet(s.Text)
	switch {
	case text == "":
		return ""
	case s.URL != "":
		return "[" + text + "](" + s.URL + ")"
	case s.Style == Strong:
		return "**" + prose.Replace(text) + "**"
	case s.Style == Literal && strings.Contains(text, "`"):
		fence := fenceFor(text, 1)
		return fence + " " + text + " " + fence
	case s.Style == Literal:
		return "`" + text + "`"
	}
	return bareAddress.ReplaceAllString(prose.Replace(text), "${1}"+zeroWidthSpace+".")
}

// fenceFor returns more backticks than the text has in a row.
func fenceFor(text string, least int) string {
	for _, run := range backticks.FindAllString(text, -1) {
		least = max(least, len(run)+1)
	}
	return strings.Repeat("`", least)
}
