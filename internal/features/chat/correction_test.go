package chat_test

import (
	"strings"
	"testing"
	"time"
)

func TestALateResultCorrectsTheLastMessage(t *testing.T) {
	for name, test := range map[string]struct {
		channel string
		bot     bool
		lateBy  time.Duration
		want    string // the ways of the corrections
	}{
		"through the reply URL": {"private", false, 10 * time.Minute, "reply"},
		"through the bot":       {"private", true, 5 * time.Hour, "post"},
		"in the channel too":    {"public", true, 5 * time.Hour, "edit post"},
		"with no way left":      {"private", false, 5 * time.Hour, ""},
		"that never comes":      {"private", true, 1000 * time.Hour, ""},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(t *testing.T, w *world) {
				w.bot, w.jobTime, w.lateBy = test.bot, 2*time.Second, test.lateBy
				w.ask(request(test.channel, "web1 state.apply"))
				time.Sleep(5 * time.Minute)
				w.stop()
				w.start()
				var verdicts, corrections []sent
				for _, m := range w.settle() {
					switch {
					case strings.Contains(m.text, "Correction") && strings.Contains(m.text, "Succeeded"):
						corrections = append(corrections, m)
					case strings.Contains(m.text, "Failed") && !m.public:
						verdicts = append(verdicts, m)
					}
				}
				if ways(corrections) != test.want || len(verdicts) > 1 {
					t.Errorf("the verdicts are %+v, and the corrections %+v", verdicts, corrections)
				}
				if !test.bot && !strings.Contains(verdicts[0].text, "A late result could change this") {
					t.Errorf("without a bot, the verdict is %s", verdicts[0].text)
				}
			})
		})
	}
}
